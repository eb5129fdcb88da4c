import json
from collections import Counter
from itertools import combinations, islice

import pytest

from cudr.cli import main
from cudr.datamodules.bridge import BridgeDataModule
from cudr.datamodules.discourse import CudrDataModule, NspDataModule
from cudr.discourse.task.corpus import (
    BUNDLED_CORPUS,
    BUNDLED_TWINS,
    Record,
    argument_key,
    instances,
    read_corpus,
)
from cudr.discourse.task.splits import split
from cudr.errors import InputError
from cudr.files.storage import fingerprint

GRID = read_corpus(BUNDLED_CORPUS)
RECORD = {"arg1": "it rained", "continuations": {"Reason": "a front came", "result": "we left"}}


def assert_no_leak(records):
    for repeat in range(5):
        parts = split(records, repeat, seed=repeat)
        assert all(parts[:3])
        assert sum(map(len, parts)) == len(records)
        assert parts.training == split(records).training
        for one, other in combinations(parts[:3], 2):
            assert not {r.document for r in one} & {r.document for r in other} - {""}
            assert not {argument_key(r.arg1) for r in one} & {argument_key(r.arg1) for r in other}


def test_the_bundled_corpus_gives_28356_instances():
    assert sum(1 for _ in instances(GRID)) == 28_356


def test_no_document_or_first_argument_is_in_two_splits_across_frameworks():
    real = [
        Record("", spelling, {}, framework, f"document {number % 30}")
        for number in range(200)
        for framework, spelling in (
            ("gdtb", f"We can't {number % 170}."),
            ("rst", f"we ca n't {number}"),
        )
    ]
    copies = [
        Record("", r.arg1.upper(), {}, "sdrt", f"game {n % 7}") for n, r in enumerate(GRID[:50])
    ]
    assert_no_leak(GRID + real + copies)


def test_a_document_that_trains_is_not_analysed_under_sdrt():
    assert_no_leak(
        [
            Record("", f"{name} {n}", {}, name, f"text {n}")
            for n in range(20)
            for name in ("gdtb", "sdrt")
        ]
    )


def test_a_record_keeps_its_fields_however_they_are_typed(tmp_path):
    typed = {"Arg1": " Jo\u0308rg’s  dog ran", "Continuations": RECORD["continuations"]}
    typed |= {"Document": 0, "Framework": "RST", "Sense": "reason", "label": None}
    (path := tmp_path / "c.jsonl").write_text(json.dumps(typed))
    [record] = read_corpus(path)
    found = record.arg1, record.document, record.framework, record.label, record.sense
    assert found == ("Jörg's dog ran", "0", "rst", "", "Contingency.Cause.Reason")


@pytest.mark.parametrize("field", ["document", "label"])
def test_two_spellings_of_one_name_are_refused_across_files(tmp_path, field):
    for name in ("Talk", "talk"):
        record = RECORD | {"sense": "Reason", field: name}
        (tmp_path / f"{name.istitle()}.jsonl").write_text(json.dumps(record))
    with pytest.raises(InputError, match="'talk' and 'Talk' differ only in letter case"):
        read_corpus(tmp_path / "True.jsonl", tmp_path / "False.jsonl")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"accuracy_pairs": -1}, "0 or more"),
        ({"curriculum_steps": -1}, "0 or more"),
        ({"twin_share": 1.5}, "twin_share must be between"),
        ({"template": "{arg1.x}"}, "may hold only"),
        ({"template": "{arg1"}, "cannot be read"),
    ],
)
def test_bad_options_are_refused(load, options, message):
    with pytest.raises(InputError, match=message):
        load(**options)


def test_a_control_named_twice_is_drawn_once(load):
    data = load(relations=["Reason"], controls=["ioi", "ioi"])
    assert [sample.task.label for sample in data.discovery] == ["Contingency.Cause.Reason", "ioi"]


def test_the_real_corpora_do_not_leak(outside, tmp_path):
    main(["corpus", "build", str(outside), "--out", str(tmp_path / "corpus.jsonl")])
    records = GRID + read_corpus(BUNDLED_TWINS, tmp_path / "corpus.jsonl")
    assert_no_leak(records)
    assert sum(record.training_only for record in split(records).training) == 928


def test_a_record_for_training_only_displaces_none_and_is_never_analysed():
    parts = split(GRID)
    held_out = parts.evaluation[0]
    extra = [Record("", f"text {n}", {}, training_only=True) for n in range(50)]
    copy = Record("", held_out.arg1, {}, training_only=True)
    in_held_out_document = Record("", "it rained", {}, "sdrt", "game", training_only=True)
    found = split([copy, in_held_out_document, *extra, *GRID])
    assert found[:3] == (parts.training + extra, parts.discovery, parts.evaluation)
    assert found.leaking == [copy, in_held_out_document]


def test_the_grid_is_split_as_in_release_0_2_0():
    parts = split(read_corpus(BUNDLED_CORPUS, BUNDLED_TWINS))
    ids = [[record.id for record in part if record.framework == "grid"] for part in parts]
    assert fingerprint(ids) == "4b6313922015da02"


def test_samples_are_counterbalanced_minimal_pairs_from_their_own_split(load, gpt2):
    data = load(frameworks=["grid"])
    assert len(data.discovery) == len(data.evaluation) == 13
    parts = split(GRID)
    for samples, records in (
        (data.discovery, parts.discovery),
        (data.evaluation, parts.evaluation),
    ):
        assert {c for s in samples for c in s.clusters} <= {argument_key(r.arg1) for r in records}
    reason = data.discovery[2]
    assert len(set(reason.clusters)) == len(reason.pairs) == 32
    first = 0
    for pair, text in zip(reason.pairs, reason.texts, strict=True):
        prompt = gpt2[1].decode(pair.original)
        option = text.split(" | ")[0].rsplit(", because ", 1)[1]
        said = gpt2[1].decode(pair.original + pair.answers).split(", ... ... because ")[1]
        assert option.startswith(said)
        assert len(pair.original) == len(pair.counterfactual)
        first += f': "{option}" or' in prompt
    assert first == 16


@pytest.mark.parametrize("kind", [CudrDataModule, NspDataModule])
def test_training_sees_only_the_training_split(load, gpt2, kind):
    data = load(kind, relations=["Reason"])
    records = GRID + read_corpus(BUNDLED_TWINS)
    training = {record.arg1: record for record in split(records).training}
    for batch in islice(data.fine_tuning_loader(), 5):
        assert len(batch.pairs) == 16
        for pair in batch.pairs:
            options, rest = gpt2[1].decode(pair.original).split("\nTo complete: ")
            (record,) = (r for arg1, r in training.items() if rest.startswith(f"{arg1},"))
            own = sum(f'"{text}"' in options for text in record.continuations.values())
            assert own == (2 if kind is CudrDataModule else 1)


def test_bridge_pairs_flip_the_pronoun_and_share_no_verb(load, gpt2):
    data = load(BridgeDataModule, relations=["Reason"])
    assert [s.task.label for s in data.discovery][:2] == ["verb type", "connective"]
    for found, tested in zip(data.discovery[:2], data.evaluation, strict=False):
        assert not {t.split()[1] for t in found.texts} & {t.split()[1] for t in tested.texts}
        pronouns = Counter(gpt2[1].decode(p.answers + p.wrong_answers) for p in found.pairs)
        assert pronouns.keys() == {" he she", " she he"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"continuations": {"Reason": "a", "Cause": "b"}}, "line 2: unknown relation 'Cause'"),
        ({"continuations": {"Reason": "a", "Result": "a"}}, "line 2: identical continuations"),
        ({"arg1": " "}, "line 2: 'arg1' must be text"),
        ({"arg1": "word " * 1100}, "line 2: .* past the model's context"),
        ({"framework": "rst", "label": "cause"}, "line 2: missing field 'sense'"),
        ({"sound": "no"}, "line 2: 'sound' must be true or false"),
        ({}, "no relation has records in both"),
    ],
)
def test_a_bad_corpus_names_the_line_and_the_cause(load, tmp_path, change, message):
    (path := tmp_path / "c.jsonl").write_text(
        json.dumps(RECORD) + "\n" + json.dumps(RECORD | change)
    )
    with pytest.raises(InputError, match=message):
        load(path=path)


def test_rows_set_aside_are_listed(load, tmp_path):
    record = RECORD | {"continuations": {"Reason": "we left", "Result": "we left early"}}
    (path := tmp_path / "c.jsonl").write_text(json.dumps(record))
    assert [where for where, _ in load(extra_path=path).set_aside] == [f"{path}, line 1"] * 2
