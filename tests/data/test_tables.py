import unicodedata

import pytest

from cudr.errors import InputError
from cudr.files import tables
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
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        unicodedata.normalize("NFD", CLEAN),
        "My prompts, second try\n\n" + CLEAN.replace("\n2", "\n,\n\nid,prompt\n2"),
        CLEAN.replace('"\n', '",\n'),
        "ID; Prompt \n1;{}\n2;{};\n".format(*PROMPTS),
        "id\tPROMPT\n1\t{}\n2\t{}".format(*PROMPTS),
        "prompt\n{}\n\n{}\n".format(*PROMPTS),
        'prompt\r\n"{}"\r\n{}'.format(*PROMPTS),
    ],
)
def test_files_as_people_save_them(read, text):
    assert read(text) == PROMPTS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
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
    monkeypatch.setattr(tables, "MAX_LINES", 2)
    with pytest.raises(InputError, match="limit of 2 lines"):
        read(CLEAN)
    monkeypatch.setattr(tables, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read(CLEAN)


@pytest.mark.parametrize("columns", [["prompt"], ["id", "prompt"]])
def test_what_is_written_is_read_back(tmp_path, columns):
    texts = ["=1+1", "'=1", " -x", "-5", 'a "b",c', "a\nb", " a,", "a\u2028b", "“a, b”"]
    write_table(tmp_path / "out.csv", columns, [{"id": 1, "prompt": text} for text in texts])
    assert [row["prompt"] for row in read_table(tmp_path / "out.csv", ["prompt"]).rows] == texts
    assert "'=1+1" in (tmp_path / "out.csv").read_text(encoding="utf-8")
