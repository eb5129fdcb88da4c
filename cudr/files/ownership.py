"""The rule for every output: cudr replaces only what it wrote for the same job and finds unchanged.

    outputs = Outputs(folder, ["table.csv", "model"], {"command": "fit", "data": Path("a.csv")})
    outputs.check()
    ...  # the work
    with outputs.writing() as scratch:
        write_table(scratch / "table.csv", ...)

The hidden folder `.cudr` beside the outputs records each file's job and digest. New files come in
by these steps, so that a run that is killed at any point can be repeated:

1. They are written to a scratch folder.
2. The record lists them beside the earlier versions, so that either is known.
3. All earlier outputs move out and then all new ones move in, so two runs never mix.
4. The record drops the earlier versions.
"""

import filecmp
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Self, TypedDict

from filelock import FileLock

from cudr.errors import InputError
from cudr.files.jobs import Job, Marks, difference, input_paths, marks_of, owning_job
from cudr.files.storage import content_fingerprint, read_document, remove, replacing, write_document

RECORD_FOLDER = ".cudr"
_RECORD = Path(RECORD_FOLDER, "outputs.json")
# What file browsers, editors and cudr itself leave in a folder. It is nobody's work.
_LITTER = re.compile(
    r"\.DS_Store|\._.*|\.directory|Thumbs\.db|desktop\.ini|~\$.*|\.~lock\..*|\.nfs\w+"
    r"|\.ipynb_checkpoints|__pycache__|\.cudr|\.lock|\..*\.(partial|earlier)"
)
# A file this large, such as weights, is read again only if its size or time has changed.
_LARGE_BYTES = 64 * 2**20


class _Version(TypedDict):
    job: Marks | None
    digest: str
    size_and_time: list[int]


# By a file's path within the folder. A file has two versions only while it is being replaced.
_Record = dict[str, list[_Version]]


class Outputs:
    """The files and sub-folders that one job writes to a folder.

    Args:
        folder: Where they go.
        names: The names, directly in `folder`, of all that the job may write. They come in in this
            order, so a file that describes the others stands last.
        job: The command, and the model, inputs and settings that decide the result. An input is a
            Path. None is for a report that is redrawn from the folder's own results: it may
            replace any job's unchanged file, which stays that job's.
        overwrite: Whether to replace whatever is there. An input is never replaced.
        inputs: Files and folders that the command reads, besides the Paths in `job`.
        recognise: Says whether a file that is in no record is cudr's all the same. Whether it
            was edited cannot be known, so a copy stays in `.cudr/unrecorded`.
        shared: Sub-folders that the job writes to, in which other files are left alone.
    """

    def __init__(
        self,
        folder: Path,
        names: Sequence[str],
        job: Job | None,
        overwrite: bool = False,
        inputs: Iterable[Path] = (),
        recognise: Callable[[Path], bool] = lambda file: False,
        shared: Sequence[str] = (),
    ) -> None:
        self.folder, self.names, self.overwrite = folder, list(names), overwrite
        self._job = None if job is None else marks_of(owning_job(job), folder)
        self._inputs = [*inputs, *input_paths(job or {})]
        self._recognise, self._shared = recognise, list(shared)
        self._coming: dict[str, Path] = {}  # the new files, once they are written

    @classmethod
    def file(
        cls, path: Path, job: Job, overwrite: bool = False, inputs: Iterable[Path] = ()
    ) -> Self:
        """One file, which is then written to `scratch / path.name`."""
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file.")
        return cls(path.parent, [path.name], job, overwrite, inputs)

    def check(self) -> None:
        """Raise an InputError if writing would lose anything. Call it before the work.

        It only reads, so every process of a run may call it.
        """
        for name in (*self.names, *self._shared_files(self.folder)):
            _protect_inputs(self.folder / name, self._inputs)
        if self.overwrite:
            return
        record = _read_record(self.folder)
        for key, file in self._files(self.folder).items():
            if (cause := self._objection(file, record.get(key, []))) and not self._stays_same(key):
                raise refusal(file, cause)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a scratch folder, whose content takes the place of all `names` on success.

        Earlier outputs that are not written again are removed. Other writers to the folder wait
        meanwhile, so do the work before, and do not nest two such blocks for one folder.
        """
        private = self.folder / RECORD_FOLDER
        private.mkdir(parents=True, exist_ok=True)
        scratch, earlier = private / "new", private / "earlier"
        with FileLock(private / "lock"):
            for working in (scratch, earlier):
                remove(working)  # what a killed run left
                working.mkdir()
            try:
                yield scratch
            except InputError as error:
                raise InputError(str(error).replace(str(scratch), str(self.folder))) from error
            else:
                self._check_again(scratch)
                self._take_in(scratch, earlier)
            finally:
                remove(scratch)
            remove(earlier)

    def remove(self) -> None:
        """Remove the outputs under the same rule, and the folder if nothing else is in it."""
        self.check()
        if self.folder.is_dir():
            with self.writing():
                pass
            if {entry.name for entry in self.folder.iterdir()} <= {RECORD_FOLDER, ".DS_Store"}:
                remove(self.folder)

    def _files(self, root: Path) -> dict[str, Path]:
        """The files that `names` cover in `root`, by their key in the record."""
        found = (file for name in self.names for file in files_under(root / name))
        own = {file.relative_to(root).as_posix(): file for file in found}
        return own | {key: root / key for key in self._shared_files(root)}

    def _shared_files(self, root: Path) -> list[str]:
        """Those in shared sub-folders that cudr wrote before or is about to write."""
        keys = dict.fromkeys([*_read_record(self.folder), *self._coming] if self._shared else [])
        own = (
            key for key in keys if key.split("/")[0] in self._shared and ".." not in Path(key).parts
        )
        return [key for key in own if os.path.lexists(root / key)]

    def _stays_same(self, key: str) -> bool:
        """Whether the new file equals the one in its way, so that nothing would be lost."""
        old, new = self.folder / key, self._coming.get(key)
        return bool(new and old.is_file() and filecmp.cmp(old, new, shallow=False))

    def _objection(self, file: Path, versions: Sequence[_Version]) -> str:
        """Why the file must stay. It is empty if the file may go."""
        if not versions:
            return "" if self._recognise(file) else "is not on record as written by cudr"
        jobs = [version["job"] for version in versions if _matches(file, version)]
        if not jobs:
            return "was changed after cudr wrote it"
        differences = [difference(job, self._job) if job and self._job else "" for job in jobs]
        return f"is from another job ({differences[-1]})" if all(differences) else ""

    def _check_again(self, scratch: Path) -> None:
        """A person may edit a file during a long run. Then both their work and the run's stay."""
        if unnamed := {path.name for path in scratch.iterdir()} - {*self.names, *self._shared}:
            raise ValueError(f"{sorted(unnamed)} are not among the outputs' names.")
        self._coming = {new.relative_to(scratch).as_posix(): new for new in files_under(scratch)}
        try:
            self.check()
        except InputError as error:
            places = (self.folder / f"unsaved-{number}" for number in count(1))
            aside = scratch.replace(next(place for place in places if not place.exists()))
            raise InputError(f"{error} This run's results are kept in {aside}.") from None

    def _take_in(self, scratch: Path, earlier: Path) -> None:
        """Steps 2 to 4 at the head of this file."""
        record = _read_record(self.folder)
        for key, file in self._files(self.folder).items():
            if key not in record and self._recognise(file):
                with replacing(self.folder / RECORD_FOLDER / "unrecorded" / key) as copy:
                    shutil.copyfile(file, copy)
        new: _Record = {}
        for key, file in self._files(scratch).items():
            job = record[key][-1]["job"] if self._job is None and key in record else self._job
            digest = content_fingerprint(file)
            new[key] = [_Version(job=job, digest=digest, size_and_time=_size_and_time(file))]
        _write_record(self.folder, record | {key: record.get(key, []) + new[key] for key in new})

        old, added = self._shared_files(self.folder), self._shared_files(scratch)
        leaving = [(self.folder / name, earlier / name) for name in (*self.names[::-1], *old)]
        coming = [(scratch / name, self.folder / name) for name in (*added, *self.names)]
        _move_all([move for move in leaving + coming if os.path.lexists(move[0])])
        for name in self._shared:
            with suppress(OSError):  # unless it is empty
                (self.folder / name).rmdir()

        replaced = (*self.names, *self._shared)
        others = {key: kept for key, kept in record.items() if key.split("/")[0] not in replaced}
        _write_record(self.folder, others | new)


def refusal(file: Path, cause: str) -> InputError:
    """The error for a file that must not be replaced. `cause` goes on from the file's name."""
    return InputError(
        f"{file} {cause}. Move it, choose another --out, or give --overwrite to replace it "
        "(overwrite=True in Python)."
    )


def files_written_for(job: Job, root: Path, files: Iterable[Path]) -> dict[Path, bool]:
    """Those of the `files` below `root` that `job` wrote, each with whether it is unchanged."""
    recorded: dict[Path, list[_Version]] = {}
    for private in root.rglob(RECORD_FOLDER):
        marks = marks_of(job, folder := private.parent)
        for key, versions in _read_record(folder).items():
            if own := [v for v in versions if v["job"] and not difference(v["job"], marks)]:
                recorded[folder / key] = own
    return {f: any(_matches(f, v) for v in recorded[f]) for f in files if f in recorded}


def _protect_inputs(output: Path, inputs: Iterable[Path]) -> None:
    """Raise an InputError if `output` is one of the `inputs`, or a folder that holds one."""
    for given in inputs if output.exists() else ():
        if given.exists() and any(map(output.samefile, [given, *given.resolve().parents])):
            raise InputError(f"{given} is an input, and would be lost. Choose another --out.")


def files_under(path: Path) -> Iterator[Path]:
    """`path` itself if it is a file or a link, or else all files below it that are not litter."""
    if path.is_symlink() or path.is_file():
        yield path
    elif path.is_dir():
        for entry in sorted(path.iterdir()):
            if not _LITTER.fullmatch(entry.name):
                yield from files_under(entry)


def _matches(file: Path, version: _Version) -> bool:
    if not file.is_file():  # a link that leads nowhere, or to a folder
        return False
    if file.stat().st_size >= _LARGE_BYTES and _size_and_time(file) == version["size_and_time"]:
        return True
    return content_fingerprint(file) == version["digest"]


def _size_and_time(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_size, status.st_mtime_ns]


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """All moves or none: Windows refuses to move a file that is open in a spreadsheet."""
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(exist_ok=True)
            source.replace(target)
            done.append((source, target))
    except OSError, KeyboardInterrupt:
        for source, target in reversed(done):
            target.replace(source)
        raise


def _read_record(folder: Path) -> _Record:
    """A record that is missing or damaged vouches for nothing."""
    with suppress(InputError):
        record: _Record = read_document(folder / _RECORD, "outputs")["files"]
        return record
    return {}


def _write_record(folder: Path, record: _Record) -> None:
    write_document(folder / _RECORD, "outputs", {"files": record})
