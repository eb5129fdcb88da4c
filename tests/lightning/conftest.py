import pytest

from cudr.files.tables import write_table

NOUNS = (
    "train bus letter company game doctor city school team storm river road book town price door"
)


@pytest.fixture(scope="session")
def rows():
    return [
        {"clean": f"the {noun} was {state} because", "corrupt": f"the {noun} was {state} so"}
        | {"answer": "it", "wrong_answer": "we"}
        for noun in NOUNS.split()
        for state in ("late", "old")
    ]


@pytest.fixture
def here(tmp_path, monkeypatch, rows):
    """An empty working folder, but for pairs.csv."""
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / "pairs.csv", list(rows[0]), rows)
    return tmp_path
