import json
from collections import Counter

import pytest

from cudr.circuits.statistics.accuracy import MEASURES
from cudr.discourse.task.corpus import BUNDLED_CORPUS, BUNDLED_TWINS, argument_key, read_corpus
from cudr.discourse.task.splits import split
from cudr.report.circuits.accuracy import accuracy_table, print_accuracy, with_controls


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """Nine Reasons for each Result, in 40 documents; the odd ones are sound."""
    lines = [
        {
            "arg1": f"{'odd' if n % 2 else 'even'} thing {n} happened",
            "continuations": {"Reason": "a front came", "Result": "we left"},
            "sense": "Result" if n % 10 == 1 else "Reason",
            "framework": "gdtb",
            "document": f"text {n // 10}",
            "sound": n % 2 == 1,
        }
        for n in range(400)
    ]
    path = tmp_path_factory.mktemp("real") / "corpus.jsonl"
    path.write_text("\n".join(map(json.dumps, lines)))
    return path


@pytest.fixture(scope="module")
def data(load, real):
    return load(extra_path=real, accuracy_pairs=26, evaluation_pairs=4)


def parts(tokenizer, tokens):
    """A prompt's options, first argument, and all from the connective's slot on."""
    options, rest = tokenizer.decode(tokens).split("\nTo complete: ")
    slots = (", ...", ", in other words")
    end = max(map(rest.rfind, slots))
    return options, rest[:end], rest[end:]


def test_each_group_has_its_control_and_real_corpora_their_sound_part(data):
    names = ["grid", "gdtb", "gdtb/sound", "twins"]
    expected = [name + ending for name in names for ending in ("", "/other_argument")]
    assert list(data.tested) == list(data.monitored) == expected
    odd = [text for text in data.tested["gdtb"].texts if text.startswith("odd")]
    assert data.tested["gdtb/sound"].texts == odd
    assert data.tested["gdtb/other_argument"].pairs == data.tested["gdtb"].controls


def test_a_control_changes_the_first_argument_alone_to_an_unrelated_one(data, real, gpt2):
    records = {record.arg1: record for record in read_corpus(BUNDLED_CORPUS, BUNDLED_TWINS, real)}
    groups = [data.tested[name] for name in ("grid", "gdtb", "twins")]
    for sample in data.evaluation + groups:
        for pair, control in zip(sample.pairs, sample.controls, strict=True):
            assert pair[2:] == control[2:]
            lenders = []
            for own, other in zip(pair[:2], control[:2], strict=True):
                own, other = parts(gpt2[1], own), parts(gpt2[1], other)
                assert own[::2] == other[::2]
                record, lender = records[own[1]], records[other[1]]
                assert record.framework == lender.framework and record.cluster != lender.cluster
                assert not record.document or record.document != lender.document
                lenders.append(lender)
            swaps_argument = sample.task.label == "first argument"
            assert lenders[1].arg1 == (lenders[0].twin if swaps_argument else lenders[0].arg1)


def test_one_model_is_tested_on_the_same_unseen_pairs_whatever_is_analysed(data, load, real):
    options = {"repeats": 2, "relations": ["Reason"], "discovery_pairs": 3, "seed": 5}
    assert load(extra_path=real, accuracy_pairs=26, **options).tested == data.tested
    assert load(accuracy_pairs=26, frameworks=["grid"]).tested["grid"] == data.tested["grid"]
    splits = split(read_corpus(BUNDLED_CORPUS, BUNDLED_TWINS, real))
    for groups, records in (data.monitored, splits.discovery), (data.tested, splits.evaluation):
        clusters = {cluster for group in groups.values() for cluster in group.clusters}
        assert clusters <= {argument_key(record.arg1) for record in records}


def test_relations_weigh_alike_and_twins_come_whole(data, gpt2):
    slots = [parts(gpt2[1], pair.original)[2] for pair in data.tested["grid"].pairs]
    assert [sum(f". {word}" in slot for slot in slots) for word in ("because", "then")] == [2, 2]
    results = sum(", so " in text for text in data.tested["gdtb"].texts)
    assert results in (12, 13)  # as many as there are, up to half
    twins = data.tested["twins"]
    assert set(Counter(twins.clusters).values()) == {2}
    for one, other in zip(twins.pairs[::2], twins.pairs[1::2], strict=True):
        assert parts(gpt2[1], one.original)[0] == parts(gpt2[1], other.original)[0]
        assert one.answers == other.wrong_answers


def test_the_control_stands_beside_its_figure_and_older_runs_show_a_dash(capsys):
    def figures(group, value):
        return dict.fromkeys(MEASURES, value) | {"group": group, "pairs": 8, "clusters": 4}

    groups = [figures("grid", 0.9), figures("grid/other_argument", 0.6), figures("old", 0.8)]
    columns, rows = accuracy_table(with_controls(groups))
    grid, old = (dict(zip(columns, row, strict=True)) for row in rows)
    assert (grid["Accuracy, original"], grid["Control, original"]) == ("0.90", "0.60")
    assert (old["Accuracy, counterfactual"], old["Control, counterfactual"]) == ("0.80", "–")
    print_accuracy(groups)
    printed = capsys.readouterr().out
    assert "0.60" in printed and "other_argument" not in printed
