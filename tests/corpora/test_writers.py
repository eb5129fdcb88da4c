import json
import threading
from collections import Counter

import pytest

from cudr.discourse.build.records import Original
from cudr.discourse.task.corpus import read_corpus
from cudr.discourse.writers.counterfactuals import valid_clause
from cudr.discourse.writers.endpoint import EndpointModel
from cudr.errors import InputError
from cudr.files.storage import write_document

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


def failure(status, code, **headers):
    return status, json.dumps({"error": {"code": code, "message": "No."}}).encode(), headers


@pytest.fixture
def scripted(corpus, serve, build):
    """Build against a server that plays `script`, and after it answers well."""
    script, asked = [], []

    def answer(path, headers, body):
        asked.append(json.loads(body)["messages"][0]["content"])
        return script.pop(0) if script else completion("we went home")

    args = corpus, "--model", "m", "--concurrency", 1, "--endpoint", serve(answer)

    def run(*replies):
        script[:], asked[:] = replies, []
        [record] = read_corpus(build(*args, overwrite=False))
        return list(record.continuations.values())[1:], len(asked)

    return run


WHOLE = ["we went home"] * 5


@pytest.mark.parametrize(
    "refusal",
    [
        failure(400, "content_filter"),
        failure(400, "content_policy_violation"),
        failure(400, "context_length_exceeded"),
        failure(403, "Your input was flagged"),
        failure(200, "content_filter"),
        completion("we went to the", "content_filter"),
    ],
)
def test_a_refused_prompt_is_reworded_and_not_sent_again(scripted, waits, refusal):
    assert scripted(refusal) == (WHOLE, 6)
    assert scripted() == (WHOLE, 0)
    assert waits == []


def test_a_rate_limit_is_waited_out_for_minutes_and_as_the_server_asks(scripted, waits):
    told = failure(429, "rate_limit", **{"Retry-After": "200"})
    assert scripted(*[failure(429, "rate_limit")] * 8, failure(200, 429), told) == (WHOLE, 15)
    assert waits == [1, 2, 4, 8, 16, 32, 60, 60, 60, 200]


@pytest.mark.parametrize(
    ("reply", "message", "waited"),
    [
        (failure(429, "rate_limit"), "rate-limiting: status 429", 843),
        (failure(429, "rate_limit", **{"Retry-After": "7200"}), "in 120 minutes", 0),
        (failure(429, "insufficient_quota"), "no credit left", 0),
        (failure(500, "oops"), "status 500", 15),
        (failure(404, "model_not_found"), "model_not_found", 0),
        ((200, b"<html>"), "no chat completion", 0),
    ],
)
def test_a_lasting_failure_is_named(scripted, waits, reply, message, waited):
    with pytest.raises(InputError, match=message):
        scripted(*[reply] * 50)
    assert 0 <= sum(waits) - waited <= 60 * bool(waited)


def test_a_reply_in_parts_is_its_text(scripted):
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}]
    parts += [{"type": "text", "text": "we went "}, {"type": "text", "text": "home"}]
    assert scripted(completion(parts)) == (WHOLE, 5)


def test_a_reply_that_broke_off_is_neither_used_nor_cached(scripted):
    assert scripted(*[completion("we went to the", "error")] * 5) == (WHOLE, 10)
    assert scripted() == (WHOLE, 1)


def test_a_server_that_breaks_off_every_reply_stops_the_run(serve):
    model = EndpointModel(serve(lambda *_: completion("we", "error")), "m", "NO_KEY", 8)
    with pytest.raises(InputError, match="breaks off every reply"):
        model.ask([str(number) for number in range(21)], keep=pytest.fail)


def test_replies_that_an_earlier_release_cached_as_empty_are_asked_for_again(scripted, tmp_path):
    scripted()
    empty, damaged, good, *_ = (tmp_path / "cache/replies").glob("*.json")
    write_document(empty, "reply", {"text": ""})
    write_document(good, "reply", {"text": "we went home"})
    damaged.write_text("{")
    assert scripted() == (WHOLE, 2)


def test_a_build_keeps_a_persons_verdicts_and_another_jobs_corpus(
    scripted, build, corpus, tmp_path
):
    scripted()
    with pytest.raises(InputError, match=r"another job .*model was m and is now not set"):
        build(corpus, overwrite=False)
    sample = tmp_path / "out/corpus.sample.csv"
    sample.write_text(verdicts := sample.read_text().rstrip() + "yes\n")
    with pytest.raises(InputError, match=r"corpus\.sample\.csv was changed"):
        scripted()
    assert sample.read_text() == verdicts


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
