import datetime
import itertools
import zipfile

import datasets
import numpy as np
import openpyxl
import pandas as pd
import pytest

from cudr.errors import InputError
from cudr.files import text
from cudr.files.tables import local_path, read_table, source_name

TYPED = [
    {"Name": " Jo\u0308rg", "count": 7.0, "score": 0.25, "kept": True, "forms": ["is", "was"]},
    {"Name": "NA", "count": None, "score": float("nan"), "kept": False, "forms": ["a"]},
]
ROWS = [
    {"name": " Jörg", "count": "7", "score": "0.25", "kept": "True", "forms": '["is", "was"]'},
    {"name": "NA", "count": "", "score": "", "kept": "False", "forms": '["a"]'},
]


def rows(source, **options):
    return read_table(source, ["name"], ["count", "score", "kept", "forms"], **options).rows


def test_typed_cells_are_the_same_text_from_every_source(tmp_path):
    frame, data_set = pd.DataFrame(TYPED), datasets.Dataset.from_list(TYPED)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    frame.to_json(tmp_path / "a.json", orient="records")
    data_set.save_to_disk(tmp_path / "saved")
    datasets.DatasetDict(test=data_set).save_to_disk(tmp_path / "one split")
    frames = [frame, frame.convert_dtypes(), frame.set_index("Name"), data_set.to_pandas()]
    data_sets = [data_set, data_set.with_format("numpy", ["count"]), data_set.to_iterable_dataset()]
    numpy = [TYPED[0] | {"count": np.int64(7)}, TYPED[1] | {"score": np.float32("nan")}]
    for source in [TYPED, iter(TYPED), numpy, *frames, *data_sets, *tmp_path.iterdir()]:
        assert rows(source) == ROWS


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "holds no rows"),
        ({"name": ["a"]}, "and not a dict"),
        (["a"], "row 1 is no dictionary"),
        ([{"name": datetime.date(2024, 3, 1)}], "row 1: 'name' holds the date value 2024-03-01"),
        ([{"name": "a" * 200_000}], "limit of 131,072"),
        (pd.DataFrame([["a", "b"]], columns=["name", "name"]), "more than once"),
        (itertools.repeat({"name": "a"}), "limit of 5 rows"),
    ],
)
def test_bad_objects(source, message):
    with pytest.raises(InputError, match=message):
        rows(source, max_rows=5)


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.xls"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, name):
    (tmp_path / name).write_text("name\nIvo\n")
    with pytest.raises(InputError, match=r"no Parquet file|no Excel workbook|Save it as CSV"):
        rows(tmp_path / name)


def test_the_split_of_a_saved_data_set(tmp_path):
    splits = {name: datasets.Dataset.from_list([{"name": name}]) for name in ("train", "test")}
    datasets.DatasetDict(splits).save_to_disk(folder := tmp_path / "saved")
    assert rows(f"{folder}:test") == rows(folder / "test") == [{"name": "test"}]
    assert (source_name(f"{folder}:test"), local_path(f"{folder}:test")) == ("saved-test", folder)
    for source in (folder, f"{folder}:dev"):
        with pytest.raises(InputError, match="has the splits 'train', 'test'"):
            rows(source)
    with pytest.raises(InputError, match="no data set that save_to_disk wrote"):
        rows(tmp_path)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    def load_dataset(name, subset, split):
        if name != "lab/names":
            raise ConnectionError("no answer")
        return datasets.Dataset.from_list([{"name": f"{subset} {split}"}])

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()


def test_a_data_set_on_the_hub(hub):
    for part, asked in [("test", "None test"), ("de:test", "de test"), ("a[:9]", "None a[:9]")]:
        assert rows(f"lab/names:{part}") == [{"name": asked}]
    assert local_path("lab/names:test") is None
    with pytest.raises(InputError, match=r"lab/nmes is no file or folder, and the Hub .*no answer"):
        rows("lab/nmes:test")


@pytest.mark.parametrize("name", ["a", "lab/names", "lab/a.csv", "lab/a.xlsx:x", "data/a:test"])
def test_a_mistyped_file_name_never_goes_to_the_hub(hub, name):
    with pytest.raises(InputError, match="No such file"):
        rows(name)


@pytest.fixture
def workbook(tmp_path):
    def save(formats=None, **sheets):
        book = openpyxl.Workbook()
        for title, content in sheets.items():
            sheet = book.create_sheet(title)
            for row in content:
                sheet.append(row)
        for cell, number_format in (formats or {}).items():
            sheet[cell].number_format = number_format
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return save


def test_a_sheet_reads_as_its_csv(workbook):
    header, day = ["Name", "count", "kept", "day"], datetime.datetime(2024, 3, 1)
    content = [["My names"], [], header, ["a_x000D_\nb", 7, True, day], [], ["NA", "#N/A"]]
    path = workbook({"B4": "00"}, notes=[["Read me"]], names=[*content, ["Ivo", 2.0]])
    table = read_table(path, ["name"], ["count", "kept"])
    assert [list(row.values()) for row in table.rows] == [
        ["a\nb", "07", "TRUE", "2024-03-01 00:00:00"],
        ["Ivo", "2", "", ""],
    ]
    assert table.where(1) == f"{path}:names, row 7"


def test_one_of_several_sheets_must_be_named(workbook):
    path = workbook(first=[["name"], ["Ivo"]], second=[["name"], ["Nora"]])
    assert rows(f"{path}:second") == [{"name": "Nora"}]
    with pytest.raises(InputError, match="several sheets that fit: 'first', 'second'"):
        rows(path)
    with pytest.raises(InputError, match="no sheet 'third'"):
        rows(f"{path}:third")


@pytest.mark.parametrize(
    ("value", "number_format", "message"),
    [
        (datetime.date(2024, 3, 1), "d-mmm", "row 2: 'name' holds the datetime value"),
        ("=B2", "General", "row 2: A2 is a formula that was never calculated"),
        ("#NAME?", "General", "Excel's error #NAME"),
        (True, "General", "truth value"),
        (0.5, "0%", "shown as a percentage"),
    ],
)
def test_cells_that_excel_has_changed(workbook, value, number_format, message):
    path = workbook({"A2": number_format}, names=[["name", "count"], [value, 1]])
    with pytest.raises(InputError, match=message):
        rows(path, words=["name"])


def test_a_formula_gives_its_result_whatever_size_the_sheet_states(workbook, tmp_path):
    path = workbook(names=[["name"], ["=3+4"], ["Ivo"]])
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            content = old.read(name).replace(b"</f><v />", b"</f><v>7</v>")
            new.writestr(name, content.replace(b"<v/>", b"<v>7</v>").replace(b"A1:A3", b"A1:A2"))
    assert rows(tmp_path / "b.xlsx") == [{"name": "7"}, {"name": "Ivo"}]


def test_packed_files_are_limited_by_their_content(workbook, tmp_path, monkeypatch):
    path = workbook(names=[["name"], *[[f"{n}" + "a" * 30_000] for n in range(5)]])
    pd.DataFrame(rows(path)).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match="limit of 4 rows"):
        rows(tmp_path / "a.parquet", max_rows=4)
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 100_000)
    for source in (path, tmp_path / "a.parquet"):
        with pytest.raises(InputError, match="when unpacked"):
            rows(source)
