import unicodedata

import pytest

from cudr.errors import InputError
from cudr.files import csv_files, text
from cudr.files.tables import read_table, write_table

CLEAN = 'id,prompt\n1,"Zoë mochte Jörg, weil"\n2,"Tom said “no”,"\n'
PROMPTS = ["Zoë mochte Jörg, weil", "Tom said “no”,"]


@pytest.fixture
def read(tmp_path):
    def save_and_read(content, **options):
        path = tmp_path / "in.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [row["prompt"] for row in read_table(path, ["prompt"], **options).rows]

    return save_and_read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        "Second try,\n" + CLEAN,
        CLEAN.replace("id,", "id, ").replace(',"Z', ', "Z').replace(',"T', ', "T'),
        unicodedata.normalize("NFD", CLEAN),
        "My prompts, second try\n\n" + CLEAN.replace("\n2", "\n,\n\nid,prompt\n2"),
        CLEAN.replace('"\n', '",\n'),
        "ID; Prompt \n1;{}\n2;{};\n".format(*PROMPTS),
        "id\tPROMPT\n1\t{}\n2\t{}".format(*PROMPTS),
        "prompt\n{}\n\n{}\n".format(*PROMPTS),
        'prompt\r\n"{}"\r\n{}'.format(*PROMPTS),
    ],
)
def test_files_as_people_save_them(read, content):
    assert read(content) == PROMPTS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16-le"), "not text in UTF-8, UTF-16 or Windows-1252"),
        (b"prompt\n\x81\x8d", "not text in UTF-8"),
        ("```csv\nprompt\nNora amused Ivo because\n```\nAnything else?", "line 1 .* code fence"),
        ("id,prompt\n1,a\n```\n", "line 3 .* code fence"),
        ("1,a\n2,b\nid,prompt\n3,c\n", "line 1 .* above the header, which is line 3"),
        ("My title\n1,a\n\nid,prompt\n3,c\n", "line 2 .* above the header"),
        ("1,a,,\nid,prompt,x,y\n3,c,,\n", "line 1 .* above the header"),
        ("Nora amused Ivo because\nprompt\nTom saw Ann\n", "line 1 .* above the header"),
        ("\n \n", "is empty"),
        ("prompt\n", "no rows"),
        ("Mary hated Peter because\n", "missing column 'prompt'. The first row must name"),
        ("prompt,Prompt\na,b\n", "'prompt' stands more than once"),
        ("id,prompt\n1\n", "line 2: 1 cells under 2"),
        ("id,prompt\n1,a, b\n", "line 2: 3 cells under 2"),
        ("id,prompt\n1,a\n2,b,\n", "line 3: 3 cells under 2"),
        ("id,prompt\n1,“a, b”\n", "straight quotation marks"),
        ("prompt\n“a, b”\n", "line 2 .*straight quotation marks"),
        ("Prompt\nid;prompt\n1;a\n", "line 2 seems to hold several cells"),
        ('id,prompt\n1,"a\n2,b\n', "line 2: .*quotation mark is left open"),
        ('id,prompt\n1,"a\n2,"b"\n', "line 2: .*quotation mark is left open"),
        pytest.param("prompt\n" + "a" * 200_000, "line 2: .*limit of 131,072", id="long cell"),
        pytest.param("a" * 200_000, "line 1: .*limit of 131,072", id="long header"),
    ],
)
def test_the_cause_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_final_comma_is_not_taken_for_padding(read):
    with pytest.raises(InputError, match=r"line 2: .*quotation marks"):
        read("id,prompt\n1,Mary hated Peter,\n", final_commas=True)


def test_limits(read, monkeypatch):
    assert read(CLEAN, max_rows=2) == PROMPTS
    with pytest.raises(InputError, match="limit of 1 rows"):
        read(CLEAN, max_rows=1)
    monkeypatch.setattr(csv_files, "MAX_LINES", 2)
    with pytest.raises(InputError, match="limit of 2 lines"):
        read(CLEAN)
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read(CLEAN)


@pytest.mark.parametrize("columns", [["prompt"], ["id", "prompt"]])
def test_what_is_written_is_read_back(tmp_path, columns):
    texts = ["=1+1", "'=1", " -x", "-5", 'a "b",c', "a\nb", " a,", "a\u2028b", "“a, b”", "NA"]
    write_table(tmp_path / "out.csv", columns, [{"id": 1, "prompt": cell} for cell in texts])
    assert [row["prompt"] for row in read_table(tmp_path / "out.csv", ["prompt"]).rows] == texts
    assert "'=1+1" in (tmp_path / "out.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_files_are_decoded_right(tmp_path, encoding):
    for words in ["ä", "ß", "Zoë", "été à Noël", "ÄÖÜ", "œ€…", "„süß“", "<|#|>§°", "coding: é"]:
        (tmp_path / "a").write_bytes(words.encode(encoding))
        assert text.read_text(tmp_path / "a") == words


@pytest.mark.parametrize("name", ["verbs-excel-1252.csv", "verbs-unicode-text.txt"])
def test_excels_text_formats(fixtures, name):
    rows = read_table(fixtures / "tables" / name, ["verb", "verb_type"]).rows
    assert [row["verb"] for row in rows] == ["langweilte", "fürchtete", "störte", "mochte"]


def test_na_is_missing_unless_it_is_quoted(fixtures, read):
    rows = read_table(fixtures / "tables" / "r-na-name.csv", ["name"]).rows
    assert rows[:2] == [{"name": "", "gender": "f"}, {"name": "Jörg", "gender": "m"}]
    assert read('id,prompt\n"a,""NA"",\nb",NA\nNA,"NA"\n"NA",NATO\n') == ["", "NA", "NATO"]


def test_na_stays_in_columns_that_are_only_passed_on(tmp_path):
    (tmp_path / "a.csv").write_text("prompt,initials\na,NA\n")
    assert read_table(tmp_path / "a.csv", ["prompt"]).rows == [{"prompt": "a", "initials": "NA"}]
