"""`study.json`: which stages of a study are done, from what, and with what result."""

from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cudr.errors import InputError
from cudr.files.storage import content_fingerprint, write_document
from cudr.report.folders import STUDY_STATE, read_study_state
from cudr.study.plan import Study


class StudyState:
    """`done` has, for each stage that ever finished, the digests of its inputs and outputs."""

    def __init__(self, study: Study, folder: Path, overwrite: bool = False) -> None:
        self.study, self.folder = study, folder
        stored = read_study_state(folder) or {"done": {}}
        self.done: dict[str, dict[str, Any]] = stored["done"]
        stored_name = stored.get("name", folder.name)  # 0.2.0 stored none, and wrote to runs/NAME
        same = stored.get("title") == study.title or stored_name == study.name
        if self.done and not (same or overwrite):
            raise InputError(
                f"{folder} holds another study, “{stored['title']}”. Choose another --out, or "
                "give --overwrite to replace its stages."
            )

    def begin(self, stage: str) -> None:
        """From here the stage counts as stale, and the study as unfinished."""
        if stage in self.done:
            self.done[stage]["inputs"] = None
        self._save(unfinished=stage, edited=[])

    def finish(self, stage: str, inputs: str, outputs: Iterable[Path], seconds: float) -> None:
        self.done[stage] = {
            "inputs": inputs,
            "outputs": {path.name: content_fingerprint(path) for path in outputs},
            "seconds": round(seconds, 1),
            "release": version("cudr"),
        }
        self._save(unfinished=stage, edited=[])

    def complete(self, edited: Iterable[Path]) -> None:
        """All stages are done. `edited` are the results that a person changed, and that stay."""
        names = [file.relative_to(self.folder).as_posix() for file in edited]
        self._save(unfinished=None, edited=names)

    def _save(self, unfinished: str | None, edited: list[str]) -> None:
        content = {
            "title": self.study.title,
            "name": self.study.name,
            "stages": [stage.name for stage in self.study.stages if stage.reported],
            "unfinished": unfinished,
            "edited": edited,
            "done": self.done,
        }
        write_document(self.folder / STUDY_STATE, "study", content)
