import json
import math
import random

import pytest
import torch

from cudr.causality.generation.scoring import log_probabilities, scoring_batches
from cudr.cli import main
from cudr.files.tables import read_table
from cudr.nn import packed


def plainly(model, prompt, continuation):
    logits = model(torch.tensor([[*prompt, *continuation]])).logits[0, len(prompt) - 1 : -1]
    return logits.log_softmax(-1)[range(len(continuation)), continuation].tolist()


@pytest.mark.parametrize(
    ("family", "options"),
    [("gpt2", {}), ("llama", {}), ("mistral", {"sliding_window": 4}), ("bloom", {})],
)
def test_shared_beginnings_change_no_probability(tiny_model, family, options):
    model, chance = tiny_model(family, **options), random.Random(0)

    def tokens(least, most):
        return chance.choices(range(3, 6), k=chance.randint(least, most))

    texts = [(tokens(1, 6), tokens(0, 14)) for _ in range(90)]  # more places than one lot of logits
    for found, text in zip(log_probabilities(model, texts), texts, strict=True):
        assert found == pytest.approx(plainly(model, *text), abs=1e-4)


def test_a_shared_beginning_runs_once_and_fills_no_batch(tiny_model, monkeypatch):
    model, seen = tiny_model(), []
    texts = [([7] * 200, [last, 3]) for last in range(20)]
    run = packed.plain_states
    monkeypatch.setattr(packed, "plain_states", lambda *a: seen.append(len(a[1])) or run(*a))
    log_probabilities(model, texts)
    assert seen[-1] == 200 + 20
    assert len(scoring_batches(texts)) == 1


@pytest.fixture(scope="module")
def saved_model(tmp_path_factory, tiny_model, tiny_tokenizer):
    folder, tokenizer = tmp_path_factory.mktemp("score"), tiny_tokenizer()
    model = tiny_model(vocab_size=len(tokenizer))
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    return folder, model, tokenizer


CHAT = "<s>user: Ann hated Bob</s>assistant:"


@pytest.mark.parametrize(
    ("options", "before", "gap"),
    [
        (["--data.prompting=foundation"], "<s>Ann hated Bob", " "),
        (["--data.system_prompt="], f"{CHAT}Ann hated Bob", " "),
        (["--data.system_prompt=", "--data.begin_reply=false"], CHAT, ""),
    ],
)
def test_the_command(saved_model, tmp_path, options, before, gap):
    folder, model, tokenizer = saved_model
    typed = ["as he  snored.", " as he snored. ", ", Zoë said", ""]
    lines = ["model,Prompt,continuation", *(f'7,Ann hated Bob ,"{text}"' for text in typed)]
    (tmp_path / "in.csv").write_text("\n".join(lines), encoding="utf-8")
    arguments = [f"--model.name={folder}", f"--data.path={tmp_path}/in.csv", f"--out={tmp_path}/o"]
    main(["validate", "--config=score", "--config=cpu", *arguments, *options])

    def bits(text):
        encoded = (tokenizer.encode(part, add_special_tokens=False) for part in (before, text))
        return -sum(plainly(model, *encoded)) / math.log(2)

    first, spaced, comma, empty = read_table(tmp_path / "o/scores.csv", ["surprisal"]).rows
    assert first == spaced and first["original_model"] == "7"
    assert float(first["surprisal"]) == pytest.approx(bits(f"{gap}as he snored."), abs=1e-3)
    assert float(comma["surprisal"]) == pytest.approx(bits(", Zoë said"), abs=1e-3)
    assert (empty["surprisal"], empty["tokens"]) == ("", "0")
    totals = [0, bits(","), bits(", Zoë"), bits(", Zoë said")]
    by_word = [totals[at + 1] - totals[at] for at in range(3)]
    assert json.loads(comma["surprisal_by_word"]) == pytest.approx(by_word, abs=1e-3)
    words = read_table(tmp_path / "o/words.csv", ["word"]).rows
    assert [(w["row"], w["word"]) for w in words[-3:]] == [("3", ","), ("3", "Zoë"), ("3", "said")]
    assert [float(word["surprisal"]) for word in words[-3:]] == pytest.approx(by_word, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "message"), [("a</s>", "the continuation holds '</s>'"), ("x" * 300, "context holds")]
)
def test_a_bad_continuation_is_named(saved_model, tmp_path, capsys, text, message):
    (tmp_path / "in.csv").write_text(f"prompt,continuation\nA,{text}\n")
    arguments = [f"--model.name={saved_model[0]}", f"--data.path={tmp_path}/in.csv"]
    with pytest.raises(SystemExit):
        main(["validate", "--config=score", *arguments, f"--out={tmp_path}/o"])
    assert message in capsys.readouterr().err
