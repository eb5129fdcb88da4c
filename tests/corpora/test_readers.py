import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cudr.discourse.frameworks import SENSE_OF_LABEL
from cudr.discourse.readers.sources import corpus_files, read_sources
from cudr.discourse.relations import SENSES
from cudr.errors import InputError

REASON, RESULT = "Contingency.Cause.Reason", "Contingency.Cause.Result"
COLUMNS = ["doc", "unit1_toks", "unit2_toks", "unit1_txt", "unit2_txt", "dir", "orig_label"]
seeded = settings(derandomize=True, max_examples=30, deadline=None, database=None)
word = st.text("abcXYZéß語😀\"',.=<>#\\", min_size=1, max_size=6)
clause = st.lists(word, min_size=1, max_size=5).map(" ".join)


def read(path):
    return [(one.label, one.arg1, one.arg2) for one in read_sources([path]).annotations]


def test_the_mappings_have_the_size_of_tables_7_and_8():
    assert [len(SENSE_OF_LABEL[name]) for name in ("rst", "sdrt")] == [17, 10]
    assert all(set(labels.values()) <= set(SENSES) for labels in SENSE_OF_LABEL.values())


@pytest.mark.parametrize(
    ("name", "document", "unit1", "direction", "label", "swapped"),
    [
        ("eng.sdrt.stac", "pilot", "one", "1>2", "Explanation", False),
        ("eng.sdrt.stac", "pilot", "one", "1<2", "explanation", True),
        ("eng.erst.gum", "GUM_a", "one", "1<2", "causal-cause", False),
        ("eng.erst.gum", "GUM_a", "one", "1>2", "causal-cause", True),
        ("eng.rst.gum", "GUM_a", "one", "1>2", "concession", False),
        ("eng.rst.gum", "GUM_a", "one", "1<2", "adversative-concession", True),
        ("eng.rst.gum", "GUM_a", "one", "1>2", "context-background", False),
        ("eng.rst.gum", "GUM_a", "one", "1<2", "joint-sequence", False),
        ("eng.pdtb.tedm", "talk", "one", "1<2", RESULT, False),
        ("eng.pdtb.tedm", "talk", "one", "1>2", REASON, True),
        ("eng.pdtb.pdtb", "wsj_1", "one", "1>2", RESULT, False),
        ("eng.pdtb.pdtb", "wsj_1", "one", "1<2", "temporal.asynchronous.precedence", True),
        ("eng.pdtb.pdtb", "wsj_1", "one", "1>2", REASON, True),
        ("eng.pdtb.pdtb", "WSJ_1", "one", "1>2", RESULT, False),
        ("eng.pdtb.gum", "GUM_a", "Because it froze ,", "1<2", REASON, True),
        ("eng.pdtb.gum", "GUM_a", "Since then we skate .", "1<2", REASON, False),
    ],
)
def test_argument_order(tmp_path, write_rels, name, document, unit1, direction, label, swapped):
    path = write_rels(tmp_path / f"{name}_dev.rels", [(unit1, "two", direction, label)], document)
    [(found, *arguments)] = read(path)
    assert found
    assert arguments == (["two", unit1] if swapped else [unit1, "two"])


@seeded
@given(
    rows=st.lists(st.tuples(clause, clause, st.sampled_from(SENSES)), min_size=1, max_size=4),
    columns=st.permutations([*COLUMNS, "u1_raw", "label"]),
    line_end=st.sampled_from(["\n", "\r\n", "\n\n"]),
    mark=st.sampled_from(["", "\ufeff"]),
)
def test_rels_text_survives_any_layout(tmp_path_factory, write_rels, rows, columns, line_end, mark):
    path = tmp_path_factory.mktemp("rels") / "renamed.RELS"
    write_rels(path, [(a, b, "1<2", sense.lower()) for a, b, sense in rows], "talk", columns)
    path.write_bytes(mark.encode() + path.read_bytes().replace(b"\n", line_end.encode()))
    assert read(path) == [(sense, a, b) for a, b, sense in rows]


@seeded
@given(pieces=st.tuples(clause, clause, clause), sense=st.sampled_from(SENSES))
def test_pipe_spans_select_their_text(tmp_path_factory, write_pipes, pieces, sense):
    text, spans = "e\u0301 ", []  # composing this accent would shift every span
    for piece in pieces:
        spans.append(f"{len(text)}..{len(text) + len(piece)}")
        text += f"{piece} and\n"
    relation = ("Explicit", [sense], f"{spans[0]};{spans[2]}", spans[1])
    path = write_pipes(tmp_path_factory.mktemp("pipes"), text, [relation])
    assert read(path) == [(sense, f"{pieces[0]} {pieces[2]}", pieces[1])]


@seeded
@given(
    first=clause,
    second=clause,
    label=st.sampled_from([name for name in SENSE_OF_LABEL["rst"] if name != "joint-sequence_r"]),
    forward=st.booleans(),
)
def test_rsd_and_rels_agree(tmp_path_factory, write_rsd, write_rels, first, second, label, forward):
    folder = tmp_path_factory.mktemp("rst")
    heads = [(2, label), (0, "ROOT")] if forward else [(0, "ROOT"), (1, label)]
    rsd = write_rsd(folder / "GUM_test_a.rsd", [(first, *heads[0]), (second, *heads[1])])
    rels = write_rels(folder / "a.rels", [(first, second, "1>2" if forward else "1<2", label[:-2])])
    assert read(rsd) == read(rels) == read(folder)
    assert read(rsd)[0][0] == label


@seeded
@given(junk=st.binary(max_size=12), place=st.integers(0, 120))
def test_damage_is_read_or_refused(
    tmp_path_factory, write_rsd, write_rels, write_pipes, junk, place
):
    folder = tmp_path_factory.mktemp("damaged")
    for path in (
        write_rsd(folder / "GUM_b.rsd", [("one", 0, "ROOT"), ("two", 1, "causal-cause_r")]),
        write_rels(folder / "a.rels", [("one", "two", "1<2", REASON)]),
        write_pipes(folder, "one two", [("Implicit", [REASON], "0..3", "4..7")]),
    ):
        content = path.read_bytes()
        path.write_bytes(content[:place] + junk + content[place + 3 :])
        try:
            assert read(path)
        except InputError as error:
            assert path.name in str(error)


def test_pdtb_pipes_count_bytes_and_give_each_sense(tmp_path, write_pipes):
    relations = [
        ("Implicit", [REASON, SENSES[0]], "0..4", "5..8"),
        ("AltLex", [RESULT], "0..4", ""),
    ]
    write_pipes(tmp_path, "café two", relations, "wsj_0001", "latin-1")
    assert read(tmp_path) == [(REASON, "café", "two"), (SENSES[0], "café", "two"), ("", "café", "")]
    assert [path.parts[-3] for path in corpus_files([tmp_path])] == ["gold", "raw"]


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [
        ("deu.rst.pcc_dev.rels", ("a", "b", "1<2", "cause"), "language is 'deu'"),
        ("eng.dep.scidtb_dev.rels", ("a", "b", "1<2", "cause"), "maps no labels"),
        ("mine.rels", ("a", "b", "1<2", "contrast"), "do not show its framework"),
        ("mine.rels", ("a", "b", "up", REASON), "line 2: 'dir'"),
        ("mine.rels", ("a", "b\tc", "1<2", REASON), "line 2: 8 cells"),
        ("mine.rels", ("__ ___", "_ <*> __", "1<2", REASON), "masked.*process_underscores"),
    ],
)
def test_a_file_is_refused_with_its_cause(tmp_path, write_rels, name, row, message):
    with pytest.raises(InputError, match=message):
        read(write_rels(tmp_path / name, [row], "doc"))


def test_a_span_outside_the_text_is_refused(tmp_path, write_pipes):
    with pytest.raises(InputError, match=r"line 1: '4\.\.70' is no span"):
        read(write_pipes(tmp_path, "one two", [("Implicit", [REASON], "0..3", "4..70")]))


def test_only_the_journal_counts_bytes_and_shifted_text_is_refused(tmp_path, write_pipes):
    relations = [("Implicit", [REASON], "0..9", "15..24")]
    text = "Jörg left when Zoë cried out"
    assert read(write_pipes(tmp_path, text, relations, "talk")) == [
        (REASON, "Jörg left", "Zoë cried")
    ]
    with pytest.raises(InputError, match="inside words"):
        read(write_pipes(tmp_path, text.replace("ö", "o\u0308"), relations, "talk"))


def test_an_unknown_type_of_relation_is_refused(tmp_path, write_pipes):
    relations = [(kind, [REASON], "0..3", "4..7") for kind in ("Implicit", "Implied")]
    with pytest.raises(InputError, match="line 2: 'Implied' is no type"):
        read(write_pipes(tmp_path, "one two", relations))


def test_a_label_that_is_cut_off_is_not_taken_for_another(tmp_path, write_rsd):
    path = write_rsd(tmp_path / "a.rsd", [("one", 0, "ROOT"), ("two", 1, "causal-cause_r")])
    path.write_text(path.read_text()[:-10])
    with pytest.raises(InputError, match="line 2: cut off"):
        read(path)


def test_a_folder_passes_over_other_files_and_reports_broken_ones(tmp_path, write_rels):
    good = write_rels(tmp_path / "good.rels", [("one", "two", "1<2", REASON)])
    (tmp_path / "broken.rsd").write_text("nothing")
    (tmp_path / "README").write_text("nothing")
    (tmp_path / "loop").symlink_to(tmp_path)
    reading = read_sources([tmp_path, good])
    assert len(reading.annotations) == 1
    assert [entry["file"] for entry in reading.refused] == ["broken.rsd"]
    with pytest.raises(InputError, match=r"broken\.rsd, line 1"):
        read_sources([good, tmp_path / "broken.rsd"])
