"""Configs by path or by name."""

from pathlib import Path

from cudr.errors import InputError

_HERE = Path(__file__).parent
TRAINER_CONFIGS = (_HERE, _HERE / "hardware")
STUDIES = (_HERE / "studies",)


def packaged(folders: tuple[Path, ...]) -> dict[str, Path]:
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.yaml"))}


def find_config(name: str, folders: tuple[Path, ...] = TRAINER_CONFIGS) -> Path:
    known = packaged(folders)
    if name not in known and not Path(name).is_file():
        raise InputError(f"{name!r} is neither a file nor one of {', '.join(known)}.")
    return known.get(name, Path(name))
