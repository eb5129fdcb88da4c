"""The one LightningModule: NSP and CuDR fine-tuning, edge masks, and generation."""

from typing import Any, Literal

import torch
from lightning import LightningModule
from torch import Tensor
from transformers import get_linear_schedule_with_warmup

from cudr.causality.generation.generator import ContinuationGenerator, Decoding, PromptBatch
from cudr.circuits.methods.masks import MaskLearner, MaskStep
from cudr.circuits.objective import logit_diffs, task_loss
from cudr.errors import InputError
from cudr.lightning_modules.metrics import PairAccuracy
from cudr.models import load_config, load_model, load_tokenizer, model_revision
from cudr.nn.families import checked_description, describe
from cudr.pairs.types import PairBatch


class DiscourseModule(LightningModule):
    """A Hugging Face causal language model. The data decide what a step does with it.

    Args:
        name: A model on huggingface.co, or a folder such as the `model/` of an earlier run.
        dtype: The type of the weights. `auto` is bfloat16 on a GPU and float32 elsewhere.
        learning_rate: AdamW's peak rate, after a linear warm-up and before a linear decay.
        warmup: The share of the steps that warm up.
        weight_decay: AdamW's decay, on matrices only.
        freeze_embeddings: Leave the token, position and output embeddings as they are.
        autocast: Fine-tune with bfloat16 products on hardware that has them. Validation and
            analysis never do.
        decoding: How continuations are generated.
    """

    def __init__(
        self,
        name: str = "openai-community/gpt2",
        dtype: Literal["float32", "bfloat16", "auto"] = "float32",
        learning_rate: float = 1e-4,
        warmup: float = 0.1,
        weight_decay: float = 0.01,
        freeze_embeddings: bool = True,
        autocast: bool = True,
        decoding: Decoding | None = None,
    ) -> None:
        super().__init__()
        self.name, self.weight_type, self.autocast = name, dtype, autocast
        self.learning_rate, self.warmup, self.weight_decay = learning_rate, warmup, weight_decay
        self.freeze_embeddings = freeze_embeddings
        self.decoding = decoding or Decoding()
        self.config = load_config(name)
        self.tokenizer = load_tokenizer(name)
        self.revision = model_revision(name)
        self.network: Any = None
        self.masks: MaskLearner | None = None  # set by the analysis that wants them
        self.accuracy: list[dict[str, Any]] = []  # of the last validation or test epoch
        self._metrics: dict[str, PairAccuracy] = {}
        self._generator: ContinuationGenerator | None = None

    def setup(self, stage: str) -> None:
        """Load the weights, once the DataModule has checked its input."""
        if self.network is None:
            on_gpu = self.trainer.strategy.root_device.type == "cuda"
            narrow = self.weight_type == "bfloat16" or (self.weight_type == "auto" and on_gpu)
            self.network = load_model(self.name, torch.bfloat16 if narrow else torch.float32)
        if stage == "fit":
            checked_description(self.network)
            # The steps run cudr's own forward pass, which has no dropout in either mode.
            self.network.train().requires_grad_(self.masks is None)
            for module in self.network.modules():
                is_output = module is self.network.get_output_embeddings()
                if self.freeze_embeddings and (is_output or isinstance(module, torch.nn.Embedding)):
                    module.requires_grad_(False)

    def configure_optimizers(self) -> Any:
        if self.masks is not None:
            return self.masks.optimizer()
        trained = [weight for weight in self.network.parameters() if weight.requires_grad]
        matrices: dict[str, Any] = {"params": [weight for weight in trained if weight.ndim > 1]}
        vectors = {"params": [weight for weight in trained if weight.ndim == 1], "weight_decay": 0}
        optimizer = torch.optim.AdamW(
            [matrices, vectors],
            lr=self.learning_rate,
            weight_decay=self.weight_decay,
            # Lightning's mixed precision cannot clip the gradients of a fused optimizer.
            fused="mixed" not in self.trainer.precision,
        )
        steps = int(self.trainer.estimated_stepping_batches)
        schedule = get_linear_schedule_with_warmup(optimizer, int(self.warmup * steps), steps)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]

    def training_step(self, batch: PairBatch | MaskStep) -> Tensor:
        if isinstance(batch, MaskStep):
            assert self.masks is not None
            loss: Tensor = self.masks(self.network, batch)
        else:
            enabled = self.autocast and has_fast_bfloat16(self.device)
            with torch.autocast(self.device.type, torch.bfloat16, enabled=enabled):
                loss, accuracy = task_loss(describe(self.network), batch)
            self.log("train/accuracy", accuracy, batch_size=1)
        self.log("train/loss", loss, prog_bar=True, batch_size=1)
        return loss

    def on_train_epoch_end(self) -> None:
        # Checked once an epoch, since reading a value makes the host wait for the device.
        if not self.trainer.callback_metrics["train/loss"].isfinite():
            raise InputError("Training diverged: the loss is not finite. Lower the learning rate.")

    def validation_step(self, batch: PairBatch | PromptBatch) -> Any:
        if isinstance(batch, PromptBatch):
            if self._generator is None:
                self._generator = ContinuationGenerator(self.network, self.tokenizer, self.decoding)
            return self._generator(batch)
        if batch.pairs:
            self._metrics[batch.group].update(*logit_diffs(describe(self.network), batch.pairs))
        return None

    def on_validation_epoch_start(self) -> None:
        self._generator = None
        groups = getattr(self.trainer.datamodule, "groups", [])  # type: ignore[attr-defined]
        self._metrics = {group: PairAccuracy().to(self.device) for group in groups}
        for metric in self._metrics.values():  # a rank may get no pair of a group
            metric.update(*torch.empty(2, 0, device=self.device))

    def on_validation_epoch_end(self) -> None:
        stage = "test" if self.trainer.testing else "val"
        self.accuracy = []
        for group, metric in self._metrics.items():
            values = {name: value.item() for name, value in metric.compute().items()}
            if pairs := values.pop("pairs"):
                self.accuracy.append({"group": group, "pairs": pairs, **values})
                named = {f"{stage}/{group}/{name}": value for name, value in values.items()}
                self.log_dict(named, sync_dist=True)

    test_step = validation_step
    on_test_epoch_start = on_validation_epoch_start
    on_test_epoch_end = on_validation_epoch_end

    def transfer_batch_to_device(self, batch: Any, device: torch.device, index: int) -> Any:
        """Batches are lists of token numbers, which each step packs on the device itself."""
        return batch


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())
