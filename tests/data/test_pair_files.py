import json
import re

import pytest

from cudr.errors import InputError
from cudr.pairs.files import read_pairs
from cudr.pairs.samples import Sampling, UserPairs
from cudr.pairs.tokenizing import PairTokenizer

PAIR = ("Jörg gave it to", "Ann gave it to", (" Ann",), (" Jörg",))
HEADER = "clean,corrupt,answers,wrong_answers\n"
FIELDS = dict(zip(HEADER.strip().split(","), PAIR, strict=True))


def written(tmp_path, name, text):
    (path := tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def typed(row):
    return read_pairs([dict(zip(FIELDS, row.split("|"), strict=True))])[0]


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
        ("1732 to 17, 1701 to 17, 42, 12", "1732 to 17", ("42",)),
        ("1732 to 17 ,1701 to 17 ,42,12", "1732 to 17", ("42",)),
        ("count 1 2,count 4 5, 3, 6", "count 1 2", (" 3",)),
        ("count 1 2 ,count 4 5 ,3,6", "count 1 2", (" 3",)),
        ('"1, 2,","4, 5,",3,6', "1, 2,", (" 3",)),
        ("it equals,x,-3,3", "it equals", (" -3",)),
        ("it costs,x,$5,.5", "it costs", (" $5",)),
        ("it is,x,(A),(B)", "it is", (" (A)",)),
        ("3+4=,3+5=,7,8", "3+4=", ("7",)),
        ("hot ->,big ->,cold,small", "hot ->", (" cold",)),
        ("the word 'cat',x,is,are", "the word 'cat'", (" is",)),
        ("voici l',x,eau,air", "voici l'", ("eau",)),
        ("लड़की,x,है,हैं", "लड़की", (" है",)),
        ("done ✅,x,and,y", "done ✅", (" and",)),
        ("他,x,是,有", "他", ("是",)),
        ("the boy,x,'s,is", "the boy", ("'s",)),
        ("the end,x,<|im_end|>,is", "the end", ("<|im_end|>",)),
        ('so,x,"1,000",y', "so", (" 1,000",)),
        ('so,x,"he left, and she stayed",y', "so", (" he left, and she stayed",)),
        ("so,x,\"['Paris, France']\",y", "so", (" Paris, France",)),
        ("so,x,\"('are', 'were')\",y", "so", (" are", " were")),
        ("so,x,\"('are',)\",y", "so", (" are",)),
        ('so,x,"[7, 8]",9', "so", (" 7", " 8")),
        ('so,x,"NA",y', "so", (" NA",)),
        ('" so",x,a,b', " so", (" a",)),
        (" so,x,a,b", "so", (" a",)),
        (" so, x,a,b", " so", (" a",)),
        (" so , x , a , b ", "so", (" a",)),
        ("so,x,[' he' ' she'],y", "so", (" he", " she")),
        ('so,x,["\\ud83d\\ude00"],y', "so", (" 😀",)),
    ],
)
def test_typed_rows_give_the_text_that_was_meant(tmp_path, row, clean, answers):
    [pair] = read_pairs(written(tmp_path, "a.csv", HEADER + row))
    assert (pair.clean, pair.answers) == (clean, answers)


def test_evaluation_pairs_that_discovery_saw_in_any_form_are_set_aside(gpt2):
    def pairs(*rows):
        return [typed(row)._replace(where=row) for row in rows]

    seen = "a so|a yet|he ate|he slept", "a but|a so|is|are", "<|endoftext|>a so|b|is|are"
    tested = [*pairs(*seen[:2], "c so|a but|is|are")]
    tested.append(tested[0]._replace(clean="<|endoftext|>a so", where=seen[2]))
    given = UserPairs([FIELDS])
    given.pairs, given.eval_pairs = pairs("a so|a but|are|is"), tested
    found = given.tokenised(PairTokenizer(gpt2[1], gpt2[0].config)).samples(Sampling(), False)
    assert tuple(where for where, _ in found.set_aside) == seen
    assert found.evaluation[0].clusters == ["c so"]


def test_an_enormous_answer_is_refused_before_it_is_tokenised(gpt2):
    [pair] = read_pairs([FIELDS | {"answers": "a" * 10**5}])
    with pytest.raises(InputError, match="pair 1: a text of 100,001 characters"):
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
        ("a.csv", HEADER + '"a","b",NA,"d"', "line 2: 'answers' must be text"),
        ("a.csv", HEADER + "1 2 3 4,1 2 3 7,5,8", "not clear whether a space .* 'verbatim'"),
        ("a.csv", HEADER + "pi is 3.,e is 2.,14,71", "not clear whether a space"),
        ("a.csv", HEADER + "walk,talk,-ing,-ed", "not clear whether a space"),
        ("a.csv", HEADER + '"a\n","b\n", Yes,No', "not clear whether a space"),
        ("a.csv", HEADER + 'a,b,"are, were",is', r"one answer or several.*\['are', 'were'\]"),
        ("a.csv", HEADER + "\x1b[32ma,b,c,d", "control character"),
        ("a.csv", HEADER + "a,b,are/were,is", "one answer or several"),
        ("a.csv", "a,b,c,d\n" + HEADER + "e,f,g,h", "line 1 .* above the header"),
        ("a.csv", "clean,corrupt,correct_idx,incorrect_idx\na ,b ,5,7", "end in a space"),
        ("a.csv", "clean,corrupt,correct_idx\na,b,5", "missing column 'incorrect_idx'"),
        ("a.jsonl", json.dumps(FIELDS | {"answers": True}), "truth value True"),
        ("a.jsonl", json.dumps(FIELDS | {"answers": ["a", None]}), "not a list of answers"),
        ("a.jsonl", json.dumps(FIELDS | {"answers": []}), "not empty"),
        ("a.csv", HEADER, "no rows"),
        ("a.json", json.dumps({"prompts": [FIELDS, {"clean": "a"}]}), "pair 2: 'corrupt' must"),
        ("a.jsonl", json.dumps(FIELDS) + "\n{", "line 2: not valid JSON"),
        ("a.xlsx", "", "no Excel workbook"),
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


@pytest.fixture
def shape(fixtures):
    return lambda name, **options: [
        p[:4] for p in read_pairs(fixtures / "tables" / name, **options)
    ]


def test_the_shapes_of_the_eap_ig_files(shape):
    assert shape("answer-idx-and-label.csv")[1][2:] == ((339,), (673,))
    sets = shape("answer-sets.csv")
    assert sets[0][2:] == ((" trees", " plants"), (" birds", " animals"))
    assert sets[1] == (" flutes and other", " hammers and other", (" instruments",), (" tools",))
    numbers = {"correct_idx": "answers_idx", "incorrect_idx": "corrupted_answers_idx"}
    assert shape("answer-sets.csv", columns=numbers)[0][2:] == ((7150, 6134), (10087, 4695))
    _, _, later, earlier = shape("year-as-correct-idx.csv")[0]
    assert (later[0], later[-1], earlier[0], earlier[-1]) == ("38", "99", "00", "37")


@pytest.mark.parametrize(
    ("columns", "answers"),
    [
        (None, ((" Portuguese",), (" German",))),
        ({"correct_idx": "language_idx"}, ((21813,), (2679,))),
    ],
)
def test_the_mapping_in_the_message_reads_the_file(shape, columns, answers):
    with pytest.raises(InputError) as refusal:
        shape("leading-space.csv", columns=columns)
    mapping = json.loads(re.search("--columns '(.*?)'", str(refusal.value))[1])
    prompts = " Lisbon, where people speak", " Vienna, where people speak"
    assert shape("leading-space.csv", columns=mapping)[0] == prompts + answers


def test_nested_fields_as_in_mib():
    row = {"prompt": "a to", "flip": {"prompt": "b to"}, "names": {"io": "Ann", "s": "Ivo"}}
    columns = {
        "clean": "prompt",
        "corrupt": "flip.prompt",
        "answer": "names.io",
        "wrong": "names.s",
    }
    assert read_pairs([row], columns)[0][:5] == ("a to", "b to", (" Ann",), (" Ivo",), "pair 1")


def test_every_format_gives_the_same_answers(fixtures, tmp_path):
    import pandas as pd

    rows = [
        json.loads((fixtures / "tables" / name).read_text())
        for name in ("newline-prompt.jsonl", "number-answers.jsonl")
    ]
    frame = pd.DataFrame(rows)
    frame.to_csv(tmp_path / "a.csv")
    frame.to_excel(tmp_path / "a.xlsx")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    frame.astype(str).to_parquet(tmp_path / "a.parquet")
    for source in [rows, frame, *tmp_path.iterdir()]:
        chat, sums = read_pairs(source)
        assert chat[:4] == (rows[0]["clean"], rows[0]["corrupt"], ("Yes",), ("No",))
        assert sums[2:4] == ((" 7",), (" 8",))


def test_a_verbatim_row_is_taken_as_it_is(tmp_path):
    text = "clean,corrupt,answer,wrong,verbatim\nwalk,talk,ing,ed,yes\nwalk,talk,on,off,\n"
    assert [p.answers for p in read_pairs(written(tmp_path, "a.csv", text))] == [("ing",), (" on",)]


def test_dictionaries_may_differ_in_their_keys():
    prompts = {"clean": "a ", "corrupt": "b "}
    rows = [FIELDS, prompts | {"answer": "c", "wrong": "d"}]
    rows.append(prompts | {"correct_idx": 1, "incorrect_idx": 2})
    assert [pair[:3] for pair in read_pairs(rows)[1:]] == [("a", "b", (" c",)), ("a ", "b ", (1,))]


def test_each_class_of_rows_has_one_set_of_answers(shape, fixtures):
    verbs = fixtures / "tables" / "class-not-answer-verbs.csv"
    singular, plural = (" is", " was", " has", " looks"), (" are", " were", " have", " look")
    for sets in ({"0": f"{verbs}:sing", "1": f"{verbs}:plur"}, {0: singular, 1: list(plural)}):
        pairs = shape("class-not-answer.csv", columns={"class": "plural"}, answer_sets=sets)
        assert [pair[2:] for pair in pairs] == [(plural, singular), (singular, plural)]


@pytest.mark.parametrize(
    ("columns", "sets", "message"),
    [
        (None, None, """'{"class": "plural"}' --data.answer_sets '{"0": """),
        ({"class": "plural"}, None, "Each class needs its answers"),
        (None, {0: ["is"], 1: ["are"]}, """'{"class": "plural"}'"""),
        ({"class": "plural"}, {0: ["is"], 2: ["are"]}, "line 2: the class is '1'"),
        ({"class": "plural"}, {0: ["is", "had"], 1: [" had"]}, "both right and wrong"),
        ({"class": "plural"}, {0: "is", 1: "are"}, "Give a list of answers"),
        ({"class": "plural"}, {0: ["is"]}, "two classes or more"),
    ],
)
def test_bad_answer_sets(shape, columns, sets, message):
    with pytest.raises(InputError, match=re.escape(message)):
        shape("class-not-answer.csv", columns=columns, answer_sets=sets)
