import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cudr.cli import main
from cudr.configs.packaged import STUDIES, packaged
from cudr.errors import InputError
from cudr.study.inputs import inputs_fingerprint
from cudr.study.plan import Overrides, Stage, read_study

FEW = ("relations=[Reason]", "repeats=1", "controls=[]", "steps_per_epoch=1", "accuracy_pairs=4")
SMALL = [f"{stage}.data.{option}" for stage in ("finetune", "discover") for option in FEW]
SMALL += ["finetune.trainer.max_epochs=1", "discover.analysis.sizes=[5]"]
SMALL += ["discover.analysis.method=eap", "discover.analysis.explain=false"]


@pytest.fixture
def ran(monkeypatch):
    """The stages that are run, each in this process, which saves its start-up."""
    names = []

    def run_here(stage):
        names.append(stage.name)
        main(stage.arguments())

    monkeypatch.setattr("cudr.study.run._run", run_here)
    return names


def test_a_second_run_redoes_only_what_a_change_touches(ran, tiny_folder, tmp_path):
    model, out = shutil.copytree(tiny_folder, tmp_path / "model"), tmp_path / "study"

    def stages_run(*settings):
        ran.clear()
        args = ["--model", str(model), "--out", str(out), "--skip", "replication"]
        main(["study", "quickstart", *args, "--set", *SMALL, *settings])
        return ran

    assert stages_run() == ["finetune", "discover"]
    summary = json.loads((out / "summary.json").read_text())
    assert 0 < summary["accuracy_original"] < 1
    assert summary["training"].keys() == {"finetune"}
    assert "at chance" in (out / "report.html").read_text()
    out = out.rename(tmp_path / "moved")
    assert stages_run() == []
    (out / "discover/faithfulness.csv").unlink()
    assert stages_run() == ["discover"]
    assert stages_run("finetune.model.learning_rate=0.01") == ["finetune", "discover"]
    config = json.loads((model / "config.json").read_text())
    (model / "config.json").write_text(json.dumps(config | {"layer_norm_epsilon": 0.1}))
    assert stages_run("finetune.model.learning_rate=0.01") == ["finetune", "discover"]


@pytest.mark.parametrize("setting", ["discover.data.relations=[Cause]", "discover.typo=1", "x.y=1"])
def test_a_mistake_in_the_last_stage_stops_the_first(ran, tiny_folder, tmp_path, setting):
    with pytest.raises(SystemExit, match="2"):
        main(
            [
                "study",
                "quickstart",
                "--model",
                str(tiny_folder),
                "--out",
                str(tmp_path),
                "--set",
                setting,
            ]
        )
    assert ran == []


def test_the_last_models_chat_template_is_tried_before_the_first_runs(
    ran, tiny_folder, tmp_path, capsys
):
    strict = shutil.copytree(tiny_folder, tmp_path / "strict-instruct")
    (strict / "chat_template.jinja").write_text(
        "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}"
        "{{ messages[0].content }}"
    )
    options = {"model.name": "$model", "data.language": "en", "data.name_pairs": 1}
    stage = {"run": "validate --config generate", "each_model": True, "options": options}
    (path := tmp_path / "mine.yaml").write_text(
        json.dumps(
            {"title": "Mine", "models": [str(tiny_folder), str(strict)], "stages": {"g": stage}}
        )
    )
    with pytest.raises(SystemExit, match="2"):
        main(["study", str(path), "--out", str(tmp_path / "out")])
    assert ran == []
    assert re.search("Stage g/.*No system role", capsys.readouterr().err)


def test_a_stage_that_fails_in_its_own_process_is_not_recorded(tiny_folder, tmp_path, capsys):
    stages = {"first": {"run": "analyze nowhere.csv"}}
    (path := tmp_path / "mine.yaml").write_text(
        json.dumps({"title": "Mine", "models": [str(tiny_folder)], "stages": stages})
    )
    with pytest.raises(SystemExit, match="2"):
        main(["study", str(path), "--out", str(tmp_path / "out")])
    assert json.loads((tmp_path / "out/study.json").read_text())["done"] == {}
    assert "Stage first failed with status 2" in capsys.readouterr().err


def stages_of(tmp_path, stages, **overrides):
    (path := tmp_path / "mine.yaml").write_text(f"title: Mine\nmodels: [a, b]\nstages:\n{stages}")
    return read_study(path, Path("out"), Overrides(**overrides)).stages


def test_a_stage_may_need_data_that_an_earlier_one_writes(ran, tiny_folder, tmp_path):
    (prompts := tmp_path / "prompts.csv").write_text("prompt\nMary hated Peter because\n")
    stages = {
        "generate": {"run": "validate --config generate", "options": {"data.path": str(prompts)}},
        "score": {
            "run": "validate --config score",
            "options": {"data.path": "$generate/continuations.csv"},
        },
    }
    for stage in stages.values():
        stage["options"]["model.name"] = "$model"
    path = tmp_path / "study.yaml"
    path.write_text(json.dumps({"title": "T", "models": [str(tiny_folder)], "stages": stages}))
    main(["study", str(path), "--out", str(tmp_path / "out")])
    assert ran == ["generate", "score"]


def test_a_stage_may_choose_a_framework_of_a_corpus_yet_to_be_built(tiny_folder, monkeypatch, here):
    def begin(stage):
        raise RuntimeError(f"{stage.name} begins")

    monkeypatch.setattr("cudr.study.run._run", begin)
    (path := here / "mine.yaml").write_text(f"""
      title: Mine
      models: [{tiny_folder}]
      stages:
        corpus: {{run: corpus build gum, options: {{out: $here/corpus.jsonl}}}}
        discover:
          run: validate --config discover --data.discovery_pairs 2 --data.evaluation_pairs 2
          options: {{data.extra_path: $corpus/corpus.jsonl, data.frameworks: [rst]}}
    """)
    study = ["study", str(path)]
    with pytest.raises(RuntimeError, match="corpus begins"):
        main(study)
    with pytest.raises(SystemExit, match="2"):
        main([*study, "--set", "discover.data.repeats=0"])


def test_each_model_gets_its_own_folders_and_all_corpora(tmp_path):
    stages = """
      first: {run: corpus build $corpora --model $model, each_model: yes}
      second: {run: analyze $first/x $twin, each_model: true, reported: no}
    """
    found = stages_of(tmp_path, stages, corpora=[Path("gum"), Path("stac")])
    assert [(" ".join(stage.words), stage.needs, stage.reported) for stage in found] == [
        ("corpus build gum stac --model a", (), True),
        ("corpus build gum stac --model b", (), True),
        ("analyze out/first/a/x b", ("first/a",), False),
        ("analyze out/first/b/x b", ("first/b",), False),
    ]
    with pytest.raises(InputError, match="2 values where one is needed"):
        stages_of(tmp_path, "  a: {run: fit, each_model: true}\n  b: {run: fit, options: {x: $a}}")


@pytest.mark.parametrize(
    "text",
    ["no", "1.10", "007", "2024-01-01", "12:30", "$5 for a reply", "$model is a word", "Süß"],
)
def test_an_option_reaches_its_command_as_it_was_written(tmp_path, text):
    stages = f"  one:\n    run: predict\n    options:\n      a: {text}\n      b: [{text}, 3, true]"
    [stage] = stages_of(tmp_path, stages, settings=[f"one.c=Task: {text}", f"one.d={text}"])
    assert stage.uses_trainer
    assert stage.arguments()[2:] == [
        f"--a={text}",
        f'--b=["{text}", 3, true]',
        f"--c=Task: {text}",
        f"--d={text}",
    ]


@pytest.mark.parametrize("path", packaged(STUDIES).values(), ids=lambda path: path.stem)
def test_every_packaged_study_resolves_its_variables(path):
    stages = read_study(path, Path("out"), Overrides()).stages
    assert len(stages) >= 2
    assert not [word for stage in stages for word in stage.arguments() if "$" in word]


def test_one_option_swaps_the_models():
    study = read_study(packaged(STUDIES)["causality-de"], Path("out"), Overrides(["a/x", "b/x"]))
    assert [stage.arguments() for stage in study.stages[1::2]] == [
        [
            "validate",
            "--config",
            "generate",
            "--out=out/generate/b--x",
            "--model.name=b/x",
            "--data.language=de",
            "--data.begin_reply=false",
        ],
        [
            "annotate",
            "out/generate/b--x/continuations.csv",
            "--out=out/annotate/b--x/annotated.csv",
            "--language=de",
        ],
    ]
    assert study.stages[-1].words[1:] == [f"out/annotate/{x}--x/annotated.csv" for x in "ab"]


def test_help_and_reports_load_no_torch():
    code = "import sys, cudr.commands.study, cudr.report.publish; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("run", "options"),
    [
        ("validate --config pairs", {"data.path": "pairs.csv"}),
        ("validate --config pairs --data.path pairs.csv", {}),
        ("validate --config=pairs --data.path=pairs.csv", {}),
        ("validate --config pairs --config mine.yaml", {}),
        ("validate --config pairs", {"config": "mine.yaml"}),
        ("validate --config pairs", {"analysis.circuits": "[pairs.csv]"}),
        ("validate --config pairs", {"data.init_args": {"path": "pairs.csv"}}),
        ("analyze pairs.csv", {}),
        ("analyze pairs.csv:sheet", {"note": "long " * 100}),
    ],
)
def test_a_changed_file_counts_wherever_it_is_named(tmp_path, monkeypatch, run, options):
    monkeypatch.chdir(tmp_path)
    Path("mine.yaml").write_text("data: {init_args: {path: pairs.csv}}")
    stage, digests = Stage("stage", run.split(), options, reported=True), []
    for text in ("one", "two", "one"):
        Path("pairs.csv").write_text(text)
        digests.append(inputs_fingerprint(stage))
    assert digests[0] == digests[2] != digests[1]


def test_a_stage_follows_the_commit_of_its_models_revision(monkeypatch):
    commits = {None: "a", "step1": "b"}
    monkeypatch.setattr(
        "cudr.study.inputs.model_revision", lambda name, revision=None: commits[revision]
    )
    stage = Stage("stage", ["fit", "--model.revision", "step1"], {"model.name": "lm"}, True)
    before = inputs_fingerprint(stage)
    commits[None] = "moved"
    assert inputs_fingerprint(stage) == before
    commits["step1"] = "moved"
    assert inputs_fingerprint(stage) != before


def test_a_stage_ends_with_its_killed_study(tmp_path):
    stage = (
        "import sys, time, cudr.commands.processes as p; p.end_with_starter(); print(flush=True); "
    )
    stage += "time.sleep(600)"
    study = "import subprocess, sys, cudr.commands.processes as p; p.end_with_starter(); "
    study += f"subprocess.run([sys.executable, '-c', {stage!r}])"
    with subprocess.Popen([sys.executable, "-c", study], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.kill()
        # The pipe closes only when the stage, which shares it, has ended too.
        assert process.communicate(timeout=60)[0] == b""


def test_a_study_in_a_slurm_job_does_not_wait_for_srun(ran, tiny_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_NTASKS", "2")
    args = [
        "--model",
        str(tiny_folder),
        "--out",
        str(tmp_path),
        "--skip",
        "discover",
        "replication",
    ]
    main(["study", "quickstart", *args, "--set", *SMALL])
    assert (tmp_path / "finetune/model").exists()
