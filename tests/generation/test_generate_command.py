import shutil
import subprocess
import sys
from collections import Counter
from itertools import chain

import pytest
from safetensors.torch import load_file, save_file

from cudr.causality.design.choices import control_verbs
from cudr.causality.design.stimuli import Stimulus
from cudr.causality.generation.journal import Journal
from cudr.causality.languages import ENGLISH
from cudr.cli import main
from cudr.files.storage import read_document, write_document
from cudr.files.tables import read_table

PROMPTS = """id,prompt,connective,subject_gender
=1,Mary hated Peter because,because,f
2,"Peter hated Mary,",,m
3,Zoë amused Tom because,because,
4,"Tom loved Ann, and as a result",and as a result,m
5,Ann loved Tom because,because,f
"""
SAMPLED = ["--model.decoding.method", "sample"]


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def command(tmp_path_factory, tiny_model, tiny_tokenizer):
    folder, tokenizer = tmp_path_factory.mktemp("generate"), tiny_tokenizer()
    tokenizer.save_pretrained(folder / "model")
    tiny_model(vocab_size=len(tokenizer)).save_pretrained(folder / "model")
    (folder / "prompts.csv").write_text(PROMPTS, encoding="utf-8")

    def arguments(out, *more, path=folder / "prompts.csv"):
        options = ["--config", "generate", "--model.name", folder / "model", "--out", out]
        options += ["--trainer.accelerator", "cpu", "--data.batch_size", 2]
        options += ["--data.prompting", "foundation", *(["--data.path", path] if path else [])]
        return ["validate", *map(str, [*options, *more])]

    return arguments


@pytest.fixture
def batches_until_killed(monkeypatch):
    """Run a command, and return the rows of each batch that reached the journal."""

    def run(arguments, survive=99):
        seen, add = [], Journal.add

        def add_or_die(journal, continuations):
            if len(seen) == survive:
                raise Killed
            seen.append([continuation.row for continuation in continuations])
            add(journal, continuations)

        with monkeypatch.context() as patch:
            patch.setattr(Journal, "add", add_or_die)
            try:
                main(arguments)
            except Killed:
                assert len(seen) == survive
        return seen

    return run


def table(folder):
    return read_table(folder / "continuations.csv", ["prompt", "continuation"])


def test_the_table_keeps_the_input_and_its_order(command, tmp_path):
    main(command(tmp_path))
    result = table(tmp_path)
    assert result.columns == [
        *("id", "prompt", "connective", "subject_gender"),
        *("continuation", "model", "prompting", "pronoun_preference"),
    ]
    assert [row["id"] for row in result.rows] == ["=1", "2", "3", "4", "5"]
    assert [bool(row["pronoun_preference"]) for row in result.rows] == [1, 0, 0, 1, 1]
    run = read_document(tmp_path / "run.json", "run")
    assert (run["stage"], run["settings"]["decoding"]["num_beams"]) == ("generate", 10)


def test_predict_gives_what_validate_gives(command, tmp_path):
    main(command(tmp_path / "validated"))
    main(["predict", *command(tmp_path / "predicted")[1:]])
    assert table(tmp_path / "predicted").rows == table(tmp_path / "validated").rows


def test_the_design_needs_no_file(command, tmp_path):
    options = ["--data.language", "de", "--data.experiment", 2, "--data.name_pairs", 1]
    options += ["--data.batch_size", 80, "--model.decoding.max_new_tokens", 2]
    main(command(tmp_path, *options, path=None))
    rows = table(tmp_path).rows
    assert (len(rows), rows[0]["prompt"]) == (76, "Anna amüsierte Sebastian,")


def test_all_neutral_verbs_take_turns_among_interleaved_rows():
    endings = [" because", " so", ".", ","] * 32
    stimuli = [
        Stimulus({"verb": "bored"}, f"Mary bored Tom{end}", None, "f", "") for end in endings
    ]
    stimuli = [s._replace(experiment=2 if s.prompt.endswith(",") else 1) for s in stimuli]
    assert Counter(control_verbs(stimuli, ENGLISH)) == {"": 96} | dict.fromkeys(
        ENGLISH.neutral_verbs, 2
    )


def test_samples_and_the_choice_of_a_connective(command, tmp_path):
    (tmp_path / "verbs.csv").write_text("verb,note\nhit,a\nhurt,b\n")
    options = ["--data.verbs", tmp_path / "verbs.csv", "--data.name_pairs", 1, *SAMPLED]
    options += ["--model.decoding.samples", 3, "--data.prompting", "instruction"]
    main(command(tmp_path / "out", *options, "--data.system_prompt", "Go.", path=None))
    rows = table(tmp_path / "out").rows
    assert [row["sample"] for row in rows] == ["1", "2", "3"] * 12
    assert len({row["continuation"] for row in rows[:3]}) == 3
    assert {(row["reply_begun"], row["note"]) for row in rows} == {("yes", "a"), ("yes", "b")}
    for row in rows:
        filled = [bool(row[f"{n}_preference"]) for n in ("pronoun", "explanation", "control")]
        assert filled == ([1, 0, 0] if row["connective"] else [0, 1, 1])
    assert len({row["control_verb"] for row in rows} - {""}) == 4
    run = read_document(tmp_path / "out/run.json", "run")
    assert run["settings"]["decoding"]["min_new_tokens"] == 6


def test_a_killed_run_resumes_only_its_own_journal(command, batches_until_killed, tmp_path):
    whole = batches_until_killed(command(tmp_path / "whole"))
    out = tmp_path / "killed"
    first = batches_until_killed(command(out), survive=2)
    assert not (out / "run.json").exists()
    assert batches_until_killed(command(out, "--model.decoding.diversity_penalty", 2)) == whole
    assert first + batches_until_killed(command(out, "--overwrite")) == whole
    assert table(out).rows == table(tmp_path / "whole").rows


def test_two_processes_finish_what_one_began(command, batches_until_killed, tmp_path):
    main(command(tmp_path / "one", *SAMPLED))
    batches_until_killed(command(tmp_path / "two", *SAMPLED), survive=1)
    ddp = command(tmp_path / "two", *SAMPLED, "--trainer.devices", 2, "--trainer.strategy", "ddp")
    done = subprocess.run([sys.executable, "-m", "cudr", *ddp], capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr.decode()
    assert b"An earlier attempt finished 2" in done.stdout
    assert table(tmp_path / "two").rows == table(tmp_path / "one").rows


def test_a_prompt_past_the_context_is_refused(command, tmp_path, capsys):
    (tmp_path / "long.csv").write_text("prompt\nshort\n" + "x" * 250 + "\n")
    with pytest.raises(SystemExit):
        main(command(tmp_path / "out", path=tmp_path / "long.csv"))
    assert "long.csv, line 3: the prompt and its continuation need" in capsys.readouterr().err
    assert not (tmp_path / "out/continuations.csv").exists()


@pytest.mark.parametrize("changed", ["weights", "prompts", "system prompt"])
def test_nothing_is_reused_after_a_change(command, batches_until_killed, tmp_path, changed):
    arguments = command(tmp_path / "out", path=tmp_path / "prompts.csv")
    model = shutil.copytree(arguments[arguments.index("--model.name") + 1], tmp_path / "model")
    arguments += ["--model.name", str(model), "--data.prompting", "instruction"]
    arguments += ["--data.system_prompt", "Go.", "--model.decoding.max_new_tokens", "2"]
    (tmp_path / "prompts.csv").write_text(PROMPTS, encoding="utf-8")
    batches_until_killed(arguments, survive=2)
    if changed == "weights":
        weights = load_file(model / "model.safetensors")
        weights["lm_head.weight"] = -weights["lm_head.weight"]
        save_file(weights, model / "model.safetensors", {"format": "pt"})
    elif changed == "prompts":
        (tmp_path / "prompts.csv").write_text(PROMPTS.replace("Ann", "Eva"), encoding="utf-8")
    else:
        arguments += ["--data.system_prompt", "Do."]
    assert sorted(chain(*batches_until_killed(arguments))) == [0, 1, 2, 3, 4]


def test_a_full_disk_keeps_the_earlier_result_and_the_journal(
    command, batches_until_killed, tmp_path, monkeypatch
):
    def results():
        return [(tmp_path / name).read_bytes() for name in ("continuations.csv", "run.json")]

    def full(path, *content):
        if path.name == "run.json":
            raise OSError("No space left on device")
        write_document(path, *content)

    main(command(tmp_path))
    before = results()
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("cudr.causality.generation.journal.write_document", full)
        main(command(tmp_path, *SAMPLED, "--overwrite"))
    assert results() == before
    assert batches_until_killed(command(tmp_path, *SAMPLED, "--overwrite")) == [[]]
    assert results()[0] != before[0]
