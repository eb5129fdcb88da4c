import re
from collections import Counter

import pytest

from cudr.discourse.build import standoff
from cudr.discourse.build.records import Sampling, build_records
from cudr.discourse.build.shortcuts import shortcut_accuracies
from cudr.discourse.build.summary import sample_path, summary_path
from cudr.discourse.readers.sources import read_sources
from cudr.discourse.relations import COUNTERFACTUALS
from cudr.discourse.task.corpus import Record, instances, read_corpus
from cudr.errors import InputError
from cudr.files.storage import fingerprint, read_document
from cudr.report.corpus import corpus_sections
from cudr.report.page import write_page

REASON, RESULT = "Contingency.Cause.Reason", "Contingency.Cause.Result"
CONTRAST, CONJUNCTION = "Comparison.Contrast", "Expansion.Conjunction"


def plain_writer(originals):
    return [dict.fromkeys(one.wanted, "Nobody came back.") for one in originals]


@pytest.fixture
def shipped(tmp_path, monkeypatch, write_rsd):
    """A corpus of one relation, and an entry for it among the shipped ones."""
    units = [("=1+1 was on the <b> board .", 0, "ROOT"), ("because she wrote it .", 1, "cause_r")]
    path = write_rsd(tmp_path / "GUM_test_a.rsd", units)
    [found] = read_sources([path]).annotations
    texts = {RESULT: "We all saw it.", CONTRAST: "she wrote it again"}
    key = ("rst", "GUM_test_a", "causal-cause_r", standoff.text_hash(found))
    monkeypatch.setitem(standoff.shipped_entries(), key, standoff.Entry(("1", "2"), texts))
    return path


def test_a_build_writes_corpus_summary_and_sample(shipped, build, tmp_path, capsys):
    out = build(shipped)
    [record] = read_corpus(out)
    assert (record.framework, record.document, record.label) == (
        "rst",
        "GUM_test_a",
        "causal-cause_r",
    )
    assert record.continuations == {REASON: "she wrote it", RESULT: "we all saw it"}
    assert "Table 3" in capsys.readouterr().out
    assert ",'=1+1 was" in sample_path(out).read_text()
    summary = read_document(summary_path(out), "corpus")
    assert summary["frameworks"]["rst"]["dropped_counterfactuals"]["too alike"] == 1
    write_page(tmp_path, "Data", corpus_sections(summary))
    page = (tmp_path / "report.html").read_text()
    assert "model-written" in page and "Zeldes" in page and "we all saw it" in page


def test_changed_text_is_not_joined_and_nothing_is_overwritten(shipped, build, capsys):
    out = build(shipped)
    before = out.read_bytes()
    shipped.write_text(shipped.read_text().replace("wrote", "drew"))
    with pytest.raises(InputError, match="No original is left"):
        build(shipped)
    assert "1 relations have other text" in capsys.readouterr().out
    assert out.read_bytes() == before


def test_an_original_for_training_only_keeps_senses_outside_its_row_of_table_6(
    shipped, build, monkeypatch, write_rsd
):
    [before] = read_corpus(build(shipped))
    units = [("We stayed at home .", 0, "ROOT"), ("because it was raining .", 1, "cause_r")]
    path = write_rsd(shipped.with_name("GUM_test_b.rsd"), units)
    [found] = read_sources([path]).annotations
    key = ("rst", "GUM_test_b", "causal-cause_r", standoff.text_hash(found))
    entry = standoff.Entry(("1", "2"), {CONJUNCTION: "nobody called us"})
    monkeypatch.setitem(standoff.training_entries(), key, entry)
    out = build(shipped, path)
    same, added = read_corpus(out)
    assert same == before and added.training_only and not same.training_only
    assert [instance[1:] for instance in instances([added])] == [(REASON, CONJUNCTION)]
    counts = read_document(summary_path(out), "corpus")["frameworks"]["rst"]
    assert (counts["originals"], counts["training_originals"]) == (1, 1)
    assert counts["dropped_originals"]["none shipped"] == 0
    assert read_corpus(build(path)) == [added]


def test_sampling_caps_common_relations_and_drops_rare_ones(tmp_path, write_rels):
    rows = [(f"We had {n} cats .", "They were hungry .", "1<2", REASON) for n in range(60)]
    rows += [(f"We had {n} dogs .", "They barked .", "1<2", RESULT) for n in range(19)]
    for name in ("a.rels", "copy.rels"):
        write_rels(tmp_path / name, rows)
    reading = read_sources([tmp_path])
    built = build_records(reading, Sampling(), plain_writer)
    assert [record.label for record in built.records] == [REASON] * 50
    expected = {"duplicate": 79, "rare relation": 19, "not sampled": 10}
    assert {name: count for (_, name), count in built.dropped.items() if count} == expected
    assert build_records(reading, Sampling(30), plain_writer).records == built.records[:30]
    assert build_records(reading, Sampling(seed=1), plain_writer).records != built.records


def test_a_second_true_sense_is_no_counterfactual(tmp_path, write_rels):
    write_rels(tmp_path / "a.rels", [("We left .", "It rained .", "1<2", f"{REASON};{CONTRAST}")])
    records = build_records(read_sources([tmp_path]), Sampling(50, 1), plain_writer).records
    [record] = [record for record in records if record.sense == REASON]
    assert set(record.continuations) == {REASON, *COUNTERFACTUALS[REASON]} - {CONTRAST}


def test_the_shortcut_check_finds_a_planted_cue_and_only_across_documents():
    def scores(documents):
        texts = {REASON: "aha it fell", RESULT: "oho it fell"}
        return shortcut_accuracies(
            [Record("", "a b", texts, "rst", d, "", REASON) for d in documents]
        )

    assert scores("abcd")["original_by_opening_word"] == 1
    assert scores("abcd")["original_by_length"] == 0.5
    assert set(scores("aaaa").values()) == {0.5}


def test_every_shipped_entry_joins_the_real_corpora(outside):
    reading = read_sources([outside])
    keys = {
        (one.framework, one.document, one.label, standoff.text_hash(one))
        for one in reading.annotations
    }
    assert len(standoff.shipped_entries()) == 1456
    assert set(standoff.shipped_entries()) <= keys
    assert len(standoff.training_entries()) == 930
    assert set(standoff.training_entries()) <= keys - set(standoff.shipped_entries())
    assert all("masked" in entry["file"] for entry in reading.refused)

    built = build_records(reading, Sampling())
    labels = {(record.framework, record.label) for record in built.records}
    assert len(labels) == 12 + 16 + 10
    analysed = [record for record in built.records if not record.training_only]
    assert Counter(record.sound for record in analysed) == {True: 783, False: 414}
    # The originals and counterfactuals of release 0.2.0.
    texts = [(record.id, record.arg1, record.continuations) for record in analysed]
    assert fingerprint(texts) == "fee2444d3f1e86e1"
    leak = re.compile(r"""^(and|but|however|because(?! of))\b|["“”’_]| n't| [,.'] |[.,!?]$""")
    texts = [text for record in built.records for text in record.continuations.values()]
    assert [text for text in texts if leak.search(text)] == []
