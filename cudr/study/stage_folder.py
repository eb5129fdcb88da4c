"""A stage's folder: which of its results are intact, which a person has edited, which are stale."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from cudr.files.jobs import running_stage, stage_job
from cudr.files.ownership import files_under, files_written_for, refusal
from cudr.files.storage import content_fingerprint, remove

# Files that may be written again or deleted without a stage's results changing.
_DERIVED = {"report.html", "summary.json", "figures", "tables", "tensorboard", "checkpoints"}


class StageFolder:
    """The folder as it is found, against `record`, the stage's entry in `study.json` (if any)."""

    def __init__(self, path: Path, record: Mapping[str, Any]) -> None:
        self.path, self.record = path, record

    @property
    def predates_records(self) -> bool:
        """Whether 0.2.0 wrote the results, so that only `study.json` vouches for them."""
        return bool(self.record) and "release" not in self.record

    @cached_property
    def edited(self) -> list[Path]:
        """The files that a person changed among the results, or added to their sub-folders."""
        edited: list[Path] = []
        for path in self._differing:
            others = [file for file in files_under(path) if not self._own_files.get(file)]
            # 0.2.0 kept one digest for a whole sub-folder, which does not say which file differs.
            edited += [path] if others and self.predates_records else others
        return edited

    @property
    def is_whole(self) -> bool:
        """Whether every result is there, as it was written or as a person has edited it."""
        return all(any(f.is_relative_to(path) for f in self.edited) for path in self._differing)

    def require_no_edits(self, stage: str) -> None:
        """Raise an InputError if running the stage again would replace a person's work."""
        changed = [file for file, unchanged in self._own_files.items() if not unchanged]
        if files := self.edited + changed:
            raise refusal(
                files[0], f"was edited or added by hand, and stage {stage} is out of date"
            )

    @contextmanager
    def redoing(self) -> Iterator[list[Path]]:
        """Let the stage's command replace its earlier files, and then remove those it left.

        Yields a list that holds the new results once the block has ended.
        """
        results: list[Path] = []
        before = {file: _identity(file) for file in files_under(self.path)}
        with running_stage(self.path):
            yield results
        untouched = {f for f in files_under(self.path) if _identity(f) == before.get(f)}
        # A checkpoint may be the one that the stage resumed from.
        left = [file for file in untouched if self.path / "checkpoints" not in file.parents]
        for file, unchanged in files_written_for(stage_job(self.path), self.path, left).items():
            if unchanged:
                file.unlink()
                if file.parent != self.path and not any(files_under(file.parent)):
                    remove(file.parent)
        results += [path for path in result_files(self.path) if set(files_under(path)) - untouched]

    @cached_property
    def _differing(self) -> list[Path]:
        """The results that are missing or not as the stage left them."""
        digests = {self.path / name: d for name, d in self.record.get("outputs", {}).items()}
        return [p for p, d in digests.items() if not p.exists() or content_fingerprint(p) != d]

    @cached_property
    def _own_files(self) -> dict[Path, bool]:
        return files_written_for(stage_job(self.path), self.path, files_under(self.path))


def result_files(folder: Path) -> list[Path]:
    """The files and sub-folders on which later stages may depend."""
    return [path for path in sorted(folder.glob("[!.]*")) if path.name not in _DERIVED]


def _identity(file: Path) -> tuple[int, int]:
    """It changes when a file is written again, even with the same content."""
    status = file.lstat()
    return status.st_ino, status.st_mtime_ns
