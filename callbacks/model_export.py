"""The fine-tuned model as a Hugging Face folder, and its accuracy on unseen pairs."""

from pathlib import Path
from typing import Any

from lightning import Callback
from safetensors import SafetensorError

from cudr.errors import InputError
from cudr.files.storage import remove, replacing, write_document
from cudr.report.circuits.accuracy import print_accuracy


class ModelExport(Callback):
    def setup(self, trainer: Any, module: Any, stage: str) -> None:
        folder = Path(trainer.default_root_dir, "model")
        if stage != "fit" or not folder.exists():
            return
        config = folder / "config.json"
        ours = config.is_file() and b"cudr_prompt_format" in config.read_bytes()
        if not ours or folder.resolve() == Path(module.name).resolve():
            cause = "the model to train" if ours else "not from an earlier run"
            raise InputError(f"{folder} is {cause}, and would be replaced. Choose another --out.")

    def on_train_end(self, trainer: Any, module: Any) -> None:
        if trainer.is_global_zero:
            module.network.config.cudr_prompt_format = trainer.datamodule.description[
                "prompt_format"
            ]
            remove(Path(trainer.default_root_dir, "run.json"))
            with replacing(Path(trainer.default_root_dir, "model")) as scratch:
                try:
                    module.network.save_pretrained(scratch)
                except SafetensorError as error:  # as on a full disk
                    raise OSError(f"The model cannot be saved: {error}") from error
                module.tokenizer.save_pretrained(scratch)

    def on_test_end(self, trainer: Any, module: Any) -> None:
        if trainer.is_global_zero:
            data = trainer.datamodule
            accuracy = [
                group | {"clusters": len(set(data.tested[group["group"]].clusters))}
                for group in module.accuracy
            ]
            run = {
                "stage": "finetune" if data.both_directions else "nsp",
                "model": module.name,
                "revision": module.revision,
                "steps": trainer.global_step,
                "accuracy": accuracy,
                "set_aside": data.set_aside,
                **data.description,
            }
            write_document(Path(trainer.default_root_dir, "run.json"), "run", run)
            print_accuracy(accuracy)
