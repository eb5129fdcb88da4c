"""Which runs some folders hold. A study's folder holds one for each stage in its `study.json`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from cudr.errors import InputError
from cudr.files.storage import read_document
from cudr.report.paths import without_absolute_paths

STUDY_STATE = "study.json"


def read_study_state(folder: Path) -> dict[str, Any] | None:
    """What a study stored about its stages, or None if the folder is no study's."""
    path = folder / STUDY_STATE
    return read_document(path, "study") if path.exists() else None


def named_runs(folders: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    """Each run's folder, with its name in a report. An unfinished study is refused."""
    for folder, name in zip(folders, _distinct_names(folders), strict=True):
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder.")
        if (study := read_study_state(folder)) is None:
            yield name, folder
            continue
        _require_finished(folder, study)
        prefix = f"{name}/" if len(folders) > 1 else ""
        yield from ((prefix + stage, folder / stage) for stage in study["stages"])


def study_cautions(folders: Sequence[Path]) -> Iterator[str]:
    """What the reader of a report must know about the studies among `folders`."""
    for study in filter(None, map(read_study_state, folders)):
        if "unfinished" not in study:
            yield (
                f"The study “{study['title']}” is from cudr 0.2.0 or earlier, which did not record "
                f"whether every stage finished. This report covers {', '.join(study['stages'])}."
            )
        if edited := study.get("edited"):
            yield f"In “{study['title']}”, these files were edited by hand: {', '.join(edited)}."


def _distinct_names(folders: Sequence[Path]) -> list[str]:
    names = [folder.resolve().name for folder in folders]
    longer = without_absolute_paths([str(folder) for folder in folders])
    return [
        name if names.count(name) == 1 else path for name, path in zip(names, longer, strict=True)
    ]


def _require_finished(folder: Path, study: dict[str, Any]) -> None:
    if study.get("unfinished") or not study["done"]:
        stage = f"stage {study['unfinished']}" if study.get("unfinished") else "its first stage"
        raise InputError(
            f"The study in {folder} is not finished: {stage} failed, was stopped or is still "
            "running. Run its `cudr study` command again to go on. To report a finished stage "
            "alone, name that stage's folder."
        )
