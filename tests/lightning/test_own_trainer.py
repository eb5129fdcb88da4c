"""AttributionPatching and DiscourseModule in a user's own Trainer."""

import os
import subprocess
import sys

import lightning
import numpy as np
import pytest
import torch
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from peft import LoraConfig, get_peft_model

from cudr import AttributionPatching, DiscourseModule, InputError, PairsDataModule, find_circuit
from cudr.circuits.results import Results
from cudr.files.tables import read_table
from cudr.models import load_model, load_tokenizer

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
QUICK = {"method": "eap", "sizes": [5], "checked_edges": 0}


class Foreign(lightning.LightningModule):
    """Knows nothing of cudr, and trains with dropout on random tokens."""

    def __init__(self, folder):
        super().__init__()
        self.parts = torch.nn.ModuleDict({"lm": load_model(str(folder)).train()})

    def training_step(self, tokens):
        return self.parts["lm"](tokens, labels=tokens).loss

    def validation_step(self, tokens):
        self.log("own/loss", self.training_step(tokens))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.02)


def tokens():
    return torch.utils.data.DataLoader(torch.arange(48).view(8, 6), batch_size=4)


def trainer(*callbacks, **options):
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False}
    quiet["enable_checkpointing"] = any(isinstance(c, ModelCheckpoint) for c in callbacks)
    return lightning.Trainer(accelerator="cpu", callbacks=list(callbacks), **quiet | options)


def epochs(folder):
    return sorted(int(path.name[-3:]) for path in folder.rglob("epoch-*"))


def test_the_analysis_is_of_the_trained_weights_and_leaves_training_alone(here, tiny_folder):
    modules = Foreign(tiny_folder), Foreign(tiny_folder)
    circuits = AttributionPatching(pairs="pairs.csv", **QUICK)
    for module, callbacks in zip(modules, ([circuits], []), strict=True):
        torch.manual_seed(0)
        trainer(*callbacks, max_epochs=2).fit(module, tokens())
    torch.testing.assert_close(*(module.state_dict() for module in modules), atol=0, rtol=0)
    assert modules[0].parts["lm"].training
    expected = find_circuit(modules[1].parts["lm"], "pairs.csv", **QUICK).result.scores
    np.testing.assert_allclose(circuits.results.subjects[0].scores, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("limits", "analysed"),
    [
        ({"max_epochs": 3}, [2, 3]),
        ({"max_epochs": 3, "limit_val_batches": 0}, [2, 3]),
        ({"max_epochs": 3, "check_val_every_n_epoch": 5}, [2, 3]),
        ({"max_steps": 5}, [2, 3]),
        ({"max_epochs": 1, "val_check_interval": 1}, [1]),
        ({"max_epochs": 0}, [0]),
    ],
)
def test_no_limit_skips_an_analysis_and_the_last_epoch_has_one(here, tiny_folder, limits, analysed):
    circuits = AttributionPatching(pairs="pairs.csv", every_n_epochs=2, **QUICK)
    run = trainer(circuits, **limits)
    run.fit(Foreign(tiny_folder), tokens(), tokens())
    assert epochs(here) == analysed
    assert circuits.results.description["fine_tuned_steps"] == run.global_step


@pytest.mark.parametrize("validates", [True, False])
def test_other_callbacks_and_any_logger_see_the_figures(here, tiny_folder, validates):
    stopping = EarlyStopping("analysis/circuit_change", stopping_threshold=0.99)
    best = ModelCheckpoint(monitor="analysis/logit_diff_original", mode="max")
    circuits = AttributionPatching(pairs="pairs.csv", **QUICK)
    run = trainer(stopping, best, circuits, max_epochs=9, logger=CSVLogger(here))
    run.fit(Foreign(tiny_folder), tokens(), tokens() if validates else None)
    logged = read_table(here / "lightning_logs/version_0/metrics.csv", ["step"]).rows
    changes = [float(x) for row in logged if (x := row["analysis/circuit_change"])]
    assert len(changes) == 2 and changes[0] == 1 > changes[1]
    assert epochs(here) == [1, 2]
    gaps = [float(x) for row in logged if (x := row["analysis/logit_diff_original"])]
    assert best.best_model_score == pytest.approx(max(gaps))


def test_validate_returns_the_figures(here, tiny_folder):
    circuits = AttributionPatching(pairs="pairs.csv", **QUICK)
    (figures,) = trainer(circuits).validate(Foreign(tiny_folder), tokens(), verbose=False)
    outcomes = circuits.results.subjects[0].outcomes
    assert figures["analysis/logit_diff_original"] == pytest.approx(outcomes[1, :, 0].mean())
    assert {"own/loss", "analysis/recovery_5"} < figures.keys()
    limited = trainer(AttributionPatching(pairs="pairs.csv", **QUICK), limit_val_batches=0)
    limited.validate(Foreign(tiny_folder), tokens())
    assert limited.callback_metrics["analysis/both_right"] == figures["analysis/both_right"]


def test_a_foreign_module_under_ddp(here, tiny_folder):
    """Each process has one of the two batches, which together make one process's step."""
    script = f"""
import runpy, cudr
own = runpy.run_path({__file__!r})
options = {{"sizes": [5], "masks": {{"steps": 4}}}}
circuits = cudr.AttributionPatching(pairs="pairs.csv", folder="two", **options)
run = own["trainer"](circuits, max_epochs=1, devices=2, strategy="ddp")
run.fit(module := own["Foreign"]({str(tiny_folder)!r}), own["tokens"]())
if run.is_global_zero:
    model = module.parts["lm"]
    cudr.find_circuit(model, "pairs.csv", **options).save("one")
run.strategy.barrier()
"""
    (here / "script.py").write_text(script)
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "script.py"], check=True, timeout=300, env=environment)
    (one,), (two,) = (Results.load(here / name).tasks for name in ("one", "two/analysis/epoch-001"))
    np.testing.assert_array_equal(two.scores, one.scores)
    np.testing.assert_allclose(two.outcomes, one.outcomes, atol=1e-5)


def test_a_module_without_a_model_or_data_without_pairs_are_named(here, tiny_folder):
    with pytest.raises(InputError, match="hold no pairs"):
        trainer(AttributionPatching()).validate(Foreign(tiny_folder), tokens())
    module = Foreign(tiny_folder)
    module.teacher = load_model(str(tiny_folder))
    with pytest.raises(InputError, match=r"several language models: parts\.lm, teacher"):
        trainer(AttributionPatching(pairs="pairs.csv")).validate(module, tokens())


@pytest.mark.parametrize("family", ["gpt2", "gemma"])
def test_a_tiny_model_learns(here, tiny_folder, tiny_model, family):
    """Gemma 1 has no description, so it is trained through its own forward pass."""
    tokenizer = load_tokenizer(str(tiny_folder))
    model = tiny_model(family, len(tokenizer))
    module = DiscourseModule(model=model, tokenizer=tokenizer, learning_rate=0.03, autocast=False)
    data = PairsDataModule("pairs.csv", batch_size=8, both_directions=True)
    run = trainer(max_epochs=12, limit_val_batches=0)
    (before,) = run.test(module, data, verbose=False)
    run.fit(module, data)
    (after,) = run.test(module, data, verbose=False)
    assert before["test/pairs/both_right"] < 0.5
    assert after["test/pairs/both_right"] == 1
    assert not {str(pair) for pair in data.training} & {str(p) for p in data.tested["pairs"].pairs}


@pytest.mark.parametrize("adapted", [True, False])
def test_fit_trains_what_the_user_left_trainable(here, tiny_folder, adapted):
    model = load_model(str(tiny_folder))
    if adapted:
        model = get_peft_model(model, LoraConfig(r=2, target_modules=["c_fc"], fan_in_fan_out=True))
    else:
        model.transformer.h[0].requires_grad_(False)
    before = {name: weight.clone() for name, weight in model.named_parameters()}
    trainable = {name for name, weight in model.named_parameters() if weight.requires_grad}
    trainer(max_epochs=2).fit(DiscourseModule(model=model), PairsDataModule("pairs.csv"))
    assert {n for n, w in model.named_parameters() if not torch.equal(w, before[n])} == trainable


def test_a_module_can_be_trained_after_learning_masks_and_loaded_again(here, tiny_folder):
    module, data = (
        DiscourseModule(str(tiny_folder), learning_rate=0.01),
        PairsDataModule("pairs.csv"),
    )
    prompt = torch.tensor([[1, 2, 3]])
    before = module(prompt).logits
    trainer(AttributionPatching(sizes=[5], masks={"steps": 2})).validate(module, data)
    assert torch.equal(module(prompt).logits, before)
    (run := trainer(max_epochs=1)).fit(module, data)
    run.save_checkpoint("last.ckpt")
    loaded = DiscourseModule.load_from_checkpoint("last.ckpt")
    assert loaded.hparams.learning_rate == 0.01
    assert torch.equal(loaded(prompt).logits, module(prompt).logits)
    assert not torch.equal(loaded(prompt).logits, before)


def test_a_checkpoint_of_the_first_release_loads_given_the_models_name(fixtures):
    stored = fixtures / "stored/v1"
    name = str(stored / "study/finetune/model")
    module = DiscourseModule.load_from_checkpoint(stored / "last.ckpt", name=name)
    weights = torch.load(stored / "last.ckpt", weights_only=True)["state_dict"]
    torch.testing.assert_close(dict(module.state_dict()), dict(weights))
