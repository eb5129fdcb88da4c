"""`lightning fit` and `lightning validate`, through the real command line."""

import contextlib
import io
import json
import os
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import yaml
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from cudr.circuits.results import Results
from cudr.cli import main
from cudr.commands.trainer import run
from cudr.configs.packaged import TRAINER_CONFIGS, packaged
from cudr.files.storage import exclusive
from cudr.files.tables import read_table

SMALL = "--data.relations=[Reason] --data.repeats=1 --data.controls=[] --data.discovery_pairs=3"
SMALL += " --data.evaluation_pairs=3 --analysis.sizes=[5] --analysis.checked_edges=2"
SMALL += " --analysis.method=eap --data.frameworks=[grid]"
TRAINING = "--data.steps_per_epoch=3 --data.batch_size=4 --data.accuracy_pairs=8"


@pytest.fixture
def command(tiny_folder, tmp_path):
    def run_in(out, line, processes=1):
        verb, config, *rest = line.split()
        args = [verb, "--config", config, "--config", "cpu" if processes == 1 else "ddp-cpu"]
        args += ["--model.name", str(tiny_folder), "--out", str(tmp_path / out), *rest]
        if processes == 1:
            main(args)
        else:
            environment = os.environ | {"OMP_NUM_THREADS": "1"}
            subprocess.run(
                [sys.executable, "-m", "cudr", *args], check=True, timeout=300, env=environment
            )
        return tmp_path / out

    return run_in


def pair_file(folder, count):
    rows = [
        f"the {'very ' * n}old dog because,the {'very ' * n}old dog so that,it,we"
        for n in range(count)
    ]
    (path := folder / "pairs.csv").write_text("\n".join(["clean,corrupt,answer,wrong", *rows]))
    return path


def assert_same_results(one, other, tolerance=1e-5):
    for ours, theirs in zip(Results.load(one).tasks, Results.load(other).tasks, strict=True):
        assert ours.scores.any()
        for name, array in ours.arrays().items():
            np.testing.assert_allclose(array, getattr(theirs, name), atol=tolerance, err_msg=name)


def test_the_process_prints_its_error_and_nothing_after_it(tmp_path):
    line = [sys.executable, "-m", "cudr", "validate", "--out", str(tmp_path)]
    ended = subprocess.run(line, capture_output=True, text=True)
    assert ended.returncode == 2
    assert ended.stderr.splitlines()[-1].startswith("error: No data")


@pytest.mark.parametrize("count", [1, 5])
def test_two_processes_give_the_results_of_one(command, tmp_path, count):
    line = f"validate pairs --data.path={pair_file(tmp_path, count)} --analysis.method=eap"
    one = command("one", line)
    assert_same_results(one, command("two", line, processes=2))
    assert (
        len(read_table(one / "edges.csv", ["edge", "score"]).rows) == 12 * 1 + 5 + 12 * 6 + 10 + 11
    )
    needed = [
        "task",
        "method",
        "circuit",
        "protocol",
        "edges",
        "logit_diff",
        "faithfulness",
        "recovery",
    ]
    rows = read_table(one / "faithfulness.csv", needed).rows
    assert {row["circuit"] for row in rows} == {
        "L3",
        "random",
        "output",
        "input",
        "nodes",
        "random nodes",
        "heads",
        "random heads",
    }
    assert "tested in sample" in (one / "report.html").read_text()


def test_analysis_epochs_inside_fit_on_one_process_and_on_two(command):
    line = f"fit finetune {TRAINING} {SMALL} --trainer.max_epochs=2 --analysis.every_n_epochs=2"
    line += " --model.autocast=false --trainer.num_sanity_val_steps=1 --trainer.log_every_n_steps=1"
    line += " --data.relations=[Reason,Result,Contrast,Conjunction] --data.repeats=2"
    one, two = command("one", line), command("two", line, processes=2)
    assert [folder.name for folder in (one / "analysis").iterdir()] == ["epoch-002"]
    assert_same_results(one / "analysis/epoch-002", two / "analysis/epoch-002", 2e-3)
    accuracy, shared = (
        json.loads((out / "run.json").read_text())["accuracy"] for out in (one, two)
    )
    assert accuracy[0]["pairs"] == 8
    assert shared[0] == pytest.approx(accuracy[0], abs=1e-3)
    tags = EventAccumulator(str(one / "tensorboard/version_0")).Reload().Tags()
    assert {"train/loss", "val/grid/both_right", "test/grid/accuracy_original"} < {*tags["scalars"]}
    assert {"curves/grid", "circuits/Contingency.Cause.Reason"} < {*tags["images"]}


@pytest.mark.parametrize(("every", "step"), [(None, 3), (1, 2), (1, 3), (1, 4)])
def test_a_resumed_fit_ends_like_an_undisturbed_one(command, tiny_folder, every, step):
    """After an epoch of three steps or, as when SLURM requeues a job, within one."""
    line = (
        f"fit nsp {TRAINING} --trainer.max_epochs=2 --data.template={{first}}/{{second}}/{{arg1}}"
    )
    kept = {"save_top_k": -1, "filename": "{step}", "every_n_train_steps": every}
    keep_all = json.dumps({"class_path": "ModelCheckpoint", "init_args": kept}).replace(" ", "")
    whole = command("whole", f"{line} --trainer.callbacks+={keep_all}")
    (checkpoint,) = whole.rglob(f"step={step}.ckpt")
    resumed = command("resumed", f"{line} --ckpt_path={checkpoint}")
    folders = tiny_folder, whole / "model", resumed / "model"
    before, expected, found = (load_file(folder / "model.safetensors") for folder in folders)
    for name, weight in expected.items():
        np.testing.assert_array_equal(found[name], weight)
        assert np.array_equal(before[name], weight) == (".wte." in name or ".wpe." in name)
    assert (resumed / "checkpoints/last.ckpt").exists()
    # The prompt format travels with the model.
    line = f"validate discover {SMALL} --analysis.sizes=[] --model.name={whole / 'model'}"
    analysed = command("analysed", line)
    assert (
        Results.load(analysed).description["prompt_format"]["template"] == "{first}/{second}/{arg1}"
    )


def test_learned_masks_do_not_depend_on_the_processes_or_the_command(command):
    line = f"masks {SMALL} --data.relations=[Reason,Result] --data.discovery_pairs=24"
    line += " --analysis.method=learned --analysis.masks.steps=6"
    out = command("two", f"fit {line}", processes=2)
    assert_same_results(out, command("one", f"validate {line}"))
    rows = read_table(out / "faithfulness.csv", ["task", "method"]).rows
    assert {(row["task"].split(".")[-1], row["method"]) for row in rows} == {
        ("Reason", "learned"),
        ("Result", "learned"),
    }
    assert not (out / "model").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("validate discover --data.relations=[Cause]", "unknown relation 'Cause'"),
        ("validate discover --data.path=nowhere.jsonl", "nowhere.jsonl cannot be read"),
        ("validate discover --analysis.sizes=[ten]", "not 'ten'"),
        ("validate discover --model.name=./nowhere", "cannot be loaded"),
        ("validate discover --analysis.method=epa", "must be one of"),
        ("validate discover", "give --overwrite"),
        ("predict discover", "Pairs are for"),
        ("validate discovr", "neither a file nor one of"),
    ],
)
def test_bad_input_gets_one_message_and_overwrites_nothing(
    command, tmp_path, capsys, line, message
):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/faithfulness.csv").write_text("earlier")
    with pytest.raises(SystemExit, match="2"):
        command("out", line)
    (said,) = (text for text in capsys.readouterr().err.splitlines() if text.startswith("error"))
    assert message in said
    assert (tmp_path / "out/faithfulness.csv").read_text() == "earlier"


def test_two_runs_into_one_folder_are_refused(command, tmp_path, capsys):
    with exclusive(tmp_path / "out"), pytest.raises(SystemExit):
        command("out", f"validate discover {SMALL}")
    assert "Another run is writing" in capsys.readouterr().err


@pytest.mark.parametrize("name", packaged(TRAINER_CONFIGS))
def test_every_packaged_config_parses(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        run(["fit", "--config", "nsp", "--config", name, "--out=x", "--print_config"])
    assert "class_path: cudr.datamodules." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "name"), [("fit nsp", "model"), (f"validate discover {SMALL}", "circuits")]
)
def test_a_users_own_folder_is_never_replaced(command, tmp_path, capsys, line, name):
    (notes := tmp_path / "out" / name / "notes.txt").parent.mkdir(parents=True)
    notes.write_text("mine")
    with pytest.raises(SystemExit):
        command("out", f"{line} --data.relations=[Reason] --data.accuracy_pairs=0")
    assert "give --overwrite" in capsys.readouterr().err
    assert notes.read_text() == "mine"


@pytest.mark.parametrize(
    ("line", "result"),
    [
        (f"fit nsp {TRAINING} --trainer.enable_checkpointing=false", "model"),
        (f"validate discover {SMALL}", "report.html"),
    ],
)
def test_a_write_that_fails_leaves_no_half_result(command, tmp_path, line, result):
    """A limit on the size of files stands in for a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, limits[1]))
    try:
        with pytest.raises(SystemExit, match="2"), contextlib.redirect_stderr(io.StringIO()):
            command("out", f"{line} --data.relations=[Reason]")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not [path for path in (tmp_path / "out").iterdir() if result in path.name]
    assert (command("out", f"{line} --data.relations=[Reason]") / result).exists()


def test_a_checkpoint_serves_only_its_own_run(command, capsys):
    line = f"fit nsp {TRAINING} --data.relations=[Reason]"
    first = command("first", line)
    resume = f"--ckpt_path={first / 'checkpoints/last.ckpt'}"
    for option in ("model.learning_rate=0.5", "data.seed=1", "data.batch_size=2"):
        with pytest.raises(SystemExit, match="2"):
            command("second", f"{line} {resume} --{option}")
        assert f"another {option.split('.')[1].split('=')[0]}." in capsys.readouterr().err
    loaded = command("loaded", f"validate discover {SMALL} {resume}")
    exported = command("exported", f"validate discover {SMALL} --model.name={first / 'model'}")
    assert_same_results(loaded, exported)
    revision = json.loads((first / "run.json").read_text())["revision"]
    assert Results.load(loaded).description["revision"] != revision


def test_a_terminated_fit_does_not_pass_for_a_finished_one(tiny_folder, tmp_path):
    args = ["fit", "--config=nsp", "--config=cpu", f"--model.name={tiny_folder}", *TRAINING.split()]
    args += ["--trainer.max_epochs=100000", "--data.relations=[Reason]", f"--out={tmp_path}"]
    with subprocess.Popen([sys.executable, "-m", "cudr", *args]) as process:
        while process.poll() is None and not (tmp_path / "checkpoints").exists():
            time.sleep(0.1)
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM


def test_another_models_weights_are_replaced_only_with_overwrite(command, capsys):
    line = f"fit nsp {TRAINING} --data.relations=[Reason] --trainer.enable_checkpointing=false"
    weights = command("out", line) / "model/model.safetensors"
    command("out", line)
    first = weights.read_bytes()
    with pytest.raises(SystemExit, match="2"):
        command("out", f"{line} --model.learning_rate=0.01")
    assert "learning_rate" in capsys.readouterr().err
    assert weights.read_bytes() == first
    command("out", f"{line} --model.learning_rate=0.01 --overwrite")
    assert weights.read_bytes() != first


def test_fit_tunes_an_adapter_on_a_users_pairs_with_a_subclass(command, tmp_path, monkeypatch):
    (tmp_path / "my_module.py").write_text(
        "import cudr\n"
        "class Mine(cudr.DiscourseModule):\n"
        "    def training_step(self, batch):\n"
        "        self.log('mine', 1.0)\n"
        "        return super().training_step(batch)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    line = f"fit pairs --data.path={pair_file(tmp_path, 24)} --model.class_path=my_module.Mine"
    line += " --model.lora_rank=2 --model.learning_rate=0.05 --trainer.log_every_n_steps=1"
    out = command("out", f"{line} --analysis.method=eap")
    assert "mine" in EventAccumulator(str(out / "tensorboard/version_0")).Reload().Tags()["scalars"]
    line = f"validate pairs --data.path={tmp_path}/pairs.csv --analysis.method=eap"
    line += " --data.test_share=0.3333"
    for name in ("model", "adapter"):
        again = command(name, f"{line} --model.name={out / name}")
        assert_same_results(again, out / "analysis/epoch-003", 1e-4)


@pytest.mark.parametrize(
    "text",
    ["Task: finish the sentence.", "# Role", "[INST]", "{a}", "- one\n- two", "no", "007", ""],
)
def test_text_options_stay_text(text, tmp_path, capsys):
    (config := tmp_path / "own.yaml").write_text(json.dumps({"data": {"system_prompt": text}}))
    flag = "--data.system_prompt"
    for given in ([flag, text], [f"{flag}={text}"], ["--config", str(config)]):
        with pytest.raises(SystemExit, match="0"):
            run(["predict", "--config=generate", *given, "--out=x", "--print_config"])
        assert yaml.safe_load(capsys.readouterr().out)["data"]["init_args"]["system_prompt"] == text


def test_help_with_a_config_is_about_that_job(capsys):
    with pytest.raises(SystemExit, match="0"):
        run(["validate", "--config", "pairs", "--help"])
    text = capsys.readouterr().out
    assert (
        text.index("--data.eval_path") < text.index("--analysis.method") < text.index("--trainer")
    )
    assert text.count("--trainer.") < 5


def test_the_data_options_are_listed_by_the_modules_name():
    """In a process of its own, where no config has imported the module yet."""
    args = [sys.executable, "-m", "cudr", "fit", "--data.help", "CudrDataModule"]
    ended = subprocess.run(args, capture_output=True, check=True)
    assert b"discovery_pairs" in ended.stdout
    assert b"leaked" not in ended.stderr  # Triton's report on frozen objects
