import json

import pytest

from cudr.errors import InputError
from cudr.pairs.files import pair_from, read_pairs
from cudr.pairs.samples import pair_samples
from cudr.pairs.tokenizing import PairTokenizer

PAIR = ("Jörg gave it to", "Ann gave it to", (" Ann",), (" Jörg",))
HEADER = "clean,corrupt,answers,wrong_answers\n"
FIELDS = dict(zip(HEADER.strip().split(","), PAIR, strict=True))


def written(tmp_path, name, text):
    (path := tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return path


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", json.dumps({"prompts": [FIELDS]})),
        ("a.csv", HEADER + "Jörg\u00a0gave it to,Ann gave it to,\u00a0Ann,Jörg"),
        ("a.jsonl", json.dumps(FIELDS | {"clean": "Jo\u0308rg gave it to"})),
        ("a.jsonl", "\ufeff" + json.dumps(FIELDS) + "\r\n\r\n"),
        ("a.csv", HEADER + "Jörg gave it to,Ann gave it to, Ann, Jörg\n"),
        ("a.csv", HEADER + "Jo\u0308rg gave it to ,Ann gave it to ,Ann ,Jörg"),
        ("a.csv", HEADER + """Jörg gave it to,Ann gave it to,[' Ann'],"["" Jörg""]"\n"""),
        (
            "A.CSV",
            "\ufeffMy pairs;;;\r\n\r\nClean;Corrupted;Answer;Wrong Answer;\r\n;;;\r\n"
            "Jörg gave it to;Ann gave it to;Ann;Jörg;\r\n",
        ),
    ],
)
def test_files_as_people_save_them_give_the_same_pair(tmp_path, name, text):
    assert [pair[:4] for pair in read_pairs(written(tmp_path, name, text))] == [PAIR]


@pytest.mark.parametrize(
    ("row", "clean", "answers"),
    [
        ("the boy’s,x,dog,y", "the boy's", (" dog",)),
        ("the boys’,x,dog,y", "the boys'", (" dog",)),
        ("she said “no”,x,and,y", 'she said "no"', (" and",)),
        ("she said “,x,no,y", 'she said "', ("no",)),
        ("it rose 5%,x,in,y", "it rose 5%", (" in",)),
        ("그는,x,갔다,y", "그는", (" 갔다",)),
        ("the year 17, the year 16, 42, 12", "the year 17", ("42",)),
        ("count 1 2,count 4 5, 3, 6", "count 1 2", (" 3",)),
        ("so,x,[' he' ' she'],y", "so", (" he", " she")),
        ('so,x,["\\ud83d\\ude00"],y', "so", ("😀",)),
    ],
)
def test_typed_rows_give_the_text_that_was_meant(tmp_path, row, clean, answers):
    [pair] = read_pairs(written(tmp_path, "a.csv", HEADER + row))
    assert (pair.clean, pair.answers) == (clean, answers)


def test_evaluation_pairs_that_discovery_saw_in_any_form_are_set_aside(gpt2):
    def pairs(*rows):
        return [pair_from(dict(zip(FIELDS, row.split("|"), strict=True)), row) for row in rows]

    seen = "a so|a yet|he ate|he slept", "a but|a so|is|are", "<|endoftext|>a so|b|is|are"
    tested = [*pairs(*seen[:2], "c so|a but|is|are")]
    tested.append(tested[0]._replace(clean="<|endoftext|>a so", where=seen[2]))
    tokenizer = PairTokenizer(gpt2[1], gpt2[0].config)
    found = pair_samples("t", pairs("a so|a but|are|is"), tested, tokenizer)
    assert tuple(where for where, _ in found.set_aside) == seen
    assert found.evaluation.clusters == ["c so"]


def test_an_enormous_answer_is_refused_before_it_is_tokenised(gpt2):
    pair = pair_from(FIELDS | {"answers": "a" * 10**6}, "row")
    with pytest.raises(InputError, match="row: a text of 1,000,001 characters"):
        PairTokenizer(gpt2[1], gpt2[0].config).pairs([pair])


def test_eap_igs_token_numbers(tmp_path):
    path = written(
        tmp_path, "a.csv", ",clean,corrupted,correct_idx,incorrect_idx\n0,a b,c b,5,7.0\n"
    )
    assert read_pairs(path)[0][:4] == ("a b", "c b", (5,), (7,))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.csv",
            "clean,answers,wrong_answers\na,b,c\n",
            r"a\.csv, line 1: missing column 'corrupt'",
        ),
        ("a.csv", "clean,corrupt,answers\na,b,c\n", "line 2: missing column 'wrong_answers'"),
        ("a.csv", HEADER + "a,b,c,d\n\nx,x,c,d\n", "line 4: .* identical"),
        ("a.csv", HEADER + "a,b,c, c\n", "line 2: identical answers"),
        ("a.csv", HEADER + "a,b,,c\n", "line 2: 'answers' must be text"),
        ("a.csv", HEADER + "well, a,b,c,d\n", "line 2: 5 cells under 4 columns"),
        ("a.csv", HEADER + '"a,b,c,d\n', "line 2: not valid CSV"),
        ("a.csv", "clean,corrupt,correct_idx,incorrect_idx\na,b,5.000,7", "whole number"),
        ("a.csv", "clean,corrupt,label\nshe is 45,he is 45,1", "label 1 does not end a year"),
        ("a.csv", HEADER + "a,b,[“c”],d", "straight quotation marks"),
        ("a.jsonl", json.dumps(FIELDS | {"Answer": "Jo"}), "'answers' stands more than once"),
        ("a.jsonl", '{"clean": "a", "clean": "b"}', "line 1: 'clean' stands twice"),
        ("a.jsonl", '{"clean": "\\ud83d"}', "half a character"),
        pytest.param("a.jsonl", "\n" * 1_000_001, "limit of 1,000,000 lines", id="many lines"),
        pytest.param("a.json", "[" * 100_000, "nested too deeply", id="deep"),
        ("a.json", "{}\n{}", "line 2: .* must end in .jsonl"),
        ("a.csv", (HEADER + "ä,b,c,d").encode("cp1252"), "not UTF-8"),
        ("a.csv", HEADER, "no rows"),
        ("a.json", json.dumps({"prompts": [FIELDS, {"clean": "a"}]}), "prompt 2: missing column"),
        ("a.jsonl", json.dumps(FIELDS) + "\n{", "line 2: not valid JSON"),
        ("a.xlsx", "", "must end in"),
    ],
)
def test_bad_files_name_the_row_and_the_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read_pairs(written(tmp_path, name, text))


def test_the_deciding_token_is_the_first_that_differs(gpt2, tmp_path):
    tokenizer = PairTokenizer(gpt2[1], gpt2[0].config)
    rows = "<|endoftext|>a so,a but,he ate it,he slept\na so,a but,he,he slept\n"
    pair, undecided = tokenizer.pairs(read_pairs(written(tmp_path, "a.csv", HEADER + rows)))
    texts = ["<|endoftext|>a so he", "<|endoftext|>a but he", " ate", " slept"]
    assert [gpt2[1].decode(part) for part in pair] == texts
    assert undecided is None
    with pytest.raises(InputError, match=r"line 2: .*1,025 tokens .* context of 1,024"):
        tokenizer.pairs(read_pairs(written(tmp_path, "a.csv", HEADER + "a " * 1024 + ",b,c,d")))
