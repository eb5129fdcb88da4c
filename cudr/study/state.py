"""`study.json`: which stages of a study are done, from what, and with what result."""

from pathlib import Path
from typing import Any

from cudr.files.storage import content_fingerprint, read_document, write_document

# Files that may be written again or deleted without a stage's results changing.
_DERIVED = {"report.html", "summary.json", "tensorboard", "checkpoints"}


class StudyState:
    def __init__(self, folder: Path, title: str, reported: list[str]) -> None:
        self.folder, self.title, self.reported = folder, title, reported
        self.done: dict[str, Any] = (read_state(folder) or {"done": {}})["done"]
        self.current: list[str] = []  # checked or run by this attempt

    def is_current(self, stage: str, inputs: str) -> bool:
        """Whether the stage ran on these inputs, and its results are still as it left them."""
        record = self.done.get(stage)
        if not record or record["inputs"] != inputs:
            return False
        paths = {self.folder / stage / name: digest for name, digest in record["outputs"].items()}
        return all(p.exists() and content_fingerprint(p) == digest for p, digest in paths.items())

    def begin(self, stage: str) -> None:
        self.done.pop(stage, None)
        self._save()

    def finish(self, stage: str, inputs: str, seconds: float) -> None:
        outputs = {
            path.name: content_fingerprint(path) for path in result_files(self.folder / stage)
        }
        self.done[stage] = {"inputs": inputs, "outputs": outputs, "seconds": round(seconds, 1)}
        self.keep(stage)

    def keep(self, stage: str) -> None:
        self.current.append(stage)
        self._save()

    def _save(self) -> None:
        stages = [stage for stage in self.current if stage in self.reported]
        content = {"title": self.title, "stages": stages, "done": self.done}
        write_document(self.folder / "study.json", "study", content)


def result_files(folder: Path) -> list[Path]:
    return [p for p in sorted(folder.iterdir()) if p.name not in _DERIVED and p.name[0] != "."]


def read_state(folder: Path) -> dict[str, Any] | None:
    path = folder / "study.json"
    return read_document(path, "study") if path.exists() else None
