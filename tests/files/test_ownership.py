import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from cudr.errors import InputError
from cudr.files import ownership
from cudr.files.ownership import Outputs, files_under

NAMES = ["model", "extra.csv", "table.csv"]
JOB = {"command": "fit", "model": "gpt2", "settings": {"sizes": [1, 2]}}


def run(folder, text="first", job=JOB, files=("model/weights", "table.csv"), **options):
    outputs = Outputs(folder, NAMES, job, **options)
    outputs.check()
    with outputs.writing() as scratch:
        for name in files:
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(text)


def texts(folder):
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files_under(folder)}


def test_a_job_replaces_its_own_files_also_in_a_copy_and_drops_those_it_no_longer_writes(tmp_path):
    run(tmp_path / "a", files=["model/weights", "model/shard", "extra.csv", "table.csv"])
    (tmp_path / "a/model/.DS_Store").write_text("")
    (tmp_path / "a/notes.txt").write_text("mine")
    copy = shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copyfile)
    run(copy, "second")
    assert texts(copy) == {"model/weights": "second", "notes.txt": "mine", "table.csv": "second"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("table.csv", "was changed"),
        ("model/weights", "was changed"),
        ("extra.csv", "is not on record"),
        ("model/notes.txt", "is not on record"),
        ("model/.gitattributes", "is not on record"),
    ],
)
def test_a_persons_work_is_replaced_only_with_overwrite(tmp_path, name, cause):
    run(tmp_path)
    (tmp_path / name).write_text("mine!")
    with pytest.raises(InputError, match=f"{name} {cause}.*--overwrite"):
        run(tmp_path, "second")
    assert texts(tmp_path) == {"model/weights": "first", "table.csv": "first", name: "mine!"}
    run(tmp_path, "second", overwrite=True)
    run(tmp_path, "third")
    assert texts(tmp_path) == {"model/weights": "third", "table.csv": "third"}


def test_another_job_is_told_what_differs(tmp_path):
    run(tmp_path)
    with pytest.raises(InputError, match="model was gpt2 and is now opt"):
        run(tmp_path, job=JOB | {"model": "opt"})
    with pytest.raises(InputError, match=r"settings\.sizes 2 was 2 and is now not set"):
        run(tmp_path, job=JOB | {"settings": {"sizes": [1]}})


def test_an_input_is_the_same_when_edited_or_moved_but_not_for_its_name_alone(tmp_path):
    first, second = tmp_path / "a/pairs.csv", tmp_path / "b/pairs.csv"
    for path in (first, second):
        path.parent.mkdir()
        path.write_text(path.parent.name)
    run(tmp_path / "out", job={"data": first})
    with pytest.raises(InputError, match=r"data was \.\./a/pairs.csv and is now \.\./b/pairs.csv"):
        run(tmp_path / "out", job={"data": second})
    first.write_text("more rows")
    run(tmp_path / "out", job={"data": first})
    run(tmp_path / "out", "last", job={"data": first.rename(tmp_path / "renamed.csv")})
    assert texts(tmp_path / "out")["table.csv"] == "last"
    assert str(tmp_path) not in (tmp_path / "out/.cudr/outputs.json").read_text()


@pytest.mark.parametrize("name", ["table.csv", "model", "model/weights"])
def test_overwrite_never_destroys_an_input(tmp_path, name):
    run(tmp_path / "out")
    (tmp_path / "link").symlink_to(tmp_path / "out" / name)
    with pytest.raises(InputError, match="is an input"):
        run(tmp_path / "out", job={"data": [tmp_path / "link"]}, overwrite=True)


def test_an_edit_during_the_work_and_the_work_itself_both_stay(tmp_path):
    run(tmp_path)
    with (
        pytest.raises(InputError, match="unsaved-1"),
        Outputs(tmp_path, NAMES, JOB).writing() as new,
    ):
        (new / "table.csv").write_text("second")
        (tmp_path / "table.csv").write_text("mine")
    expected = {"model/weights": "first", "table.csv": "mine", "unsaved-1/table.csv": "second"}
    assert texts(tmp_path) == expected


class Killed(BaseException):
    pass


@pytest.mark.parametrize("fault", [Killed, OSError])
def test_a_run_that_stops_at_any_step_leaves_no_mix_and_can_be_repeated(
    tmp_path, monkeypatch, fault
):
    replace = Path.replace
    for stop in count():
        folder, calls = tmp_path / str(stop), count()
        run(folder)

        def failing(source, target, calls=calls, stop=stop):
            if next(calls) == stop:
                raise fault
            return replace(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", failing)
            try:
                run(folder, "second")
                break
            except fault:
                assert len(set(texts(folder).values())) <= 1
                assert fault is Killed or len(texts(folder)) == 2
        run(folder, "third")
        assert texts(folder) == {"model/weights": "third", "table.csv": "third"}
    assert stop == 6  # two records, two moves out and two in


def test_writers_of_different_files_keep_each_others_records(tmp_path):
    def write(number):
        outputs = Outputs.file(tmp_path / f"{number}.csv", {"number": number})
        outputs.check()
        with outputs.writing() as scratch:
            (scratch / f"{number}.csv").write_text("row")

    for _ in range(2):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(write, range(8)))
    assert len(texts(tmp_path)) == 8


def test_a_redrawn_file_stays_its_jobs(tmp_path):
    run(tmp_path)
    run(tmp_path, "redrawn", job=None)
    with pytest.raises(InputError, match="another job"):
        run(tmp_path, job={"command": "other"})
    run(tmp_path, "again")
    assert texts(tmp_path)["table.csv"] == "again"


def test_a_large_file_is_read_again_when_its_time_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(ownership, "_LARGE_BYTES", 1)
    run(tmp_path)
    os.utime(tmp_path / "table.csv", (1, 1))
    run(tmp_path)
    (tmp_path / "table.csv").write_text("mine!")
    os.utime(tmp_path / "table.csv", (1, 1))
    with pytest.raises(InputError, match="was changed"):
        run(tmp_path)


def test_removal_follows_the_rule_and_spares_other_files(tmp_path):
    for name in ("bare", "noted"):
        run(tmp_path / name)
    (tmp_path / "noted/notes.txt").write_text("mine")
    with pytest.raises(InputError, match="another job"):
        Outputs(tmp_path / "bare", NAMES, {"command": "other"}).remove()
    for name in ("bare", "noted"):
        Outputs(tmp_path / name, NAMES, JOB).remove()
    assert texts(tmp_path) == {"noted/notes.txt": "mine"}
    assert not (tmp_path / "bare").exists()


def test_a_shared_folder_keeps_other_peoples_files(tmp_path):
    def write(*names, overwrite=False):
        outputs = Outputs(tmp_path, [], {"command": "draw"}, overwrite, shared=["figures"])
        outputs.check()
        with outputs.writing() as scratch:
            (scratch / "figures").mkdir()
            for name in names:
                (scratch / "figures" / name).write_text("ours")
        return {file.name: file.read_text() for file in (tmp_path / "figures").iterdir()}

    write("a.svg")
    (tmp_path / "figures/mine.svg").write_text("mine")
    assert write("b.svg") == {"b.svg": "ours", "mine.svg": "mine"}
    with pytest.raises(InputError, match=r"mine\.svg is not on record"):
        write("mine.svg")
    (tmp_path / "figures/b.svg").write_text("edited")
    with pytest.raises(InputError, match=r"b\.svg was changed"):
        write("b.svg")
    assert write("b.svg", overwrite=True) == {"b.svg": "ours", "mine.svg": "mine"}
