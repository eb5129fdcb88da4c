import json
import threading
from collections import Counter

import pytest

from cudr.discourse.build.records import Original
from cudr.discourse.task.corpus import read_corpus
from cudr.discourse.writers.counterfactuals import valid_clause
from cudr.errors import InputError

KEY = "sk-test-0123456789"
RESULT = "Contingency.Cause.Result"


@pytest.fixture
def corpus(tmp_path, write_rsd, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    units = [("The shop closed .", 0, "ROOT"), ("because the owner was ill .", 1, "cause_r")]
    return write_rsd(tmp_path / "GUM_test_a.rsd", units)


def completion(text, finish="stop"):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text},
        "finish_reason": finish,
    }
    return 200, json.dumps({"choices": [choice]}).encode()


def test_rate_limits_and_bad_replies_are_retried_and_nothing_is_asked_twice(
    corpus, serve, build, tmp_path, capsys
):
    asked = Counter()
    together = threading.Barrier(5, timeout=30)
    script = [(429, b"{}"), completion("we went", "length"), completion("We went elsewhere.")]

    def answer(path, headers, body):
        assert (path, headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
        asked[question := json.loads(body)["messages"][0]["content"].split("...")[0]] += 1
        if asked[question] == 1:
            together.wait()  # passes only if all five requests are under way at once
        return script[asked[question] - 1]

    args = corpus, "--model", "m", "--endpoint", f"{serve(answer)}/v1"
    [record] = read_corpus(build(*args))
    assert list(record.continuations.values()) == ["the owner was ill", *["we went elsewhere"] * 5]
    assert read_corpus(build(*args)) == [record]
    assert list(asked.values()) == [3] * 5
    saved = "".join(path.read_text() for path in tmp_path.rglob("*") if path.is_file())
    assert KEY not in saved + capsys.readouterr().out


@pytest.mark.parametrize(("status", "message"), [(401, "refused the key"), (400, "<key>")])
def test_a_failure_stops_the_run_hides_the_key_and_keeps_what_was_paid_for(
    corpus, serve, build, status, message
):
    script = [completion("we went home"), (status, json.dumps({"error": KEY}).encode())]
    args = corpus, "--model", "m", "--concurrency", 1, "--endpoint", serve(lambda *_: script.pop(0))
    with pytest.raises(InputError, match=message) as caught:
        build(*args)
    assert KEY not in str(caught.value)
    script += [completion("we went away")] * 4
    assert len(read_corpus(build(*args))[0].continuations) == 6
    assert script == []


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("we went home.", "we went home."),
        ('"The shop closed, so we went home', "we went home"),
        ("<think>\nhm\n</think>\nSo, we went home", "we went home"),
        ("someone went home", "someone went home"),
        ("Here it is:\nwe went home", ""),
        ("I'm sorry, but I can't", ""),
        ("The owner was ill.", ""),
        ("the shop closed", ""),
        ("did we go home?", ""),
        ("we went " + "far " * 30, ""),
        ("", ""),
    ],
)
def test_replies_are_validated(reply, expected):
    original = Original(None, "", "the shop closed", "the owner was ill", ())
    assert valid_clause(reply, original, RESULT) == expected


def test_a_local_model_answers_every_request_alike_each_time(tmp_path):
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

    from cudr.discourse.writers.local import LocalModel

    vocabulary = {word: index for index, word in enumerate(["<e>", *"abcdefg"])}
    words = Tokenizer(models.WordLevel(vocabulary, unk_token="a"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<e>")
    tokenizer.save_pretrained(tmp_path)
    torch.manual_seed(0)
    config = GPT2Config(vocab_size=8, n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)
    GPT2LMHeadModel(config).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="no chat template"):
        LocalModel(str(tmp_path), 2)

    tokenizer.chat_template = "{{ messages[0].content }}"
    tokenizer.save_pretrained(tmp_path)
    requests = ["b " * length for length in (1, 4, 2)]
    first, second = {}, {}
    for replies in (first, second):
        LocalModel(str(tmp_path), 2).ask(requests, replies.__setitem__)
    assert first == second and set(first) == set(requests) and any(first.values())
