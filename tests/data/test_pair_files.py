import json

import pytest

from cudr.errors import InputError
from cudr.pair_files import read_pairs
from cudr.tokenizing import PairTokenizer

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
