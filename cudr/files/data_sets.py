"""Data sets of the `datasets` library, from a folder or the Hub."""

from pathlib import Path
from typing import Any

import datasets

from cudr.errors import InputError
from cudr.files.sources import Location


def load_data_set(location: Location) -> Any:
    """One split, which a saved data set that has only one need not name."""
    if location.on_hub:
        return _from_hub(location)
    name, split = location.name, location.part
    if not any((Path(name) / mark).is_file() for mark in ("state.json", "dataset_dict.json")):
        raise InputError(f"{name} is a folder, but no data set that save_to_disk wrote.")
    try:
        saved = datasets.load_from_disk(name)
    except (OSError, ValueError, KeyError, IndexError) as error:
        raise InputError(f"{name} is a damaged data set ({error}).") from error
    if not isinstance(saved, dict):
        if split and split != str(saved.split):
            raise InputError(f"{name} has no splits. Leave out ':{split}'.")
        return saved
    if not split and len(saved) == 1:
        [split] = saved
    if split not in saved:
        raise InputError(
            f"{name} has the splits {', '.join(map(repr, saved))}. Name one after a colon, as in "
            f"'{name}:{next(iter(saved), 'train')}'."
        )
    return saved[split]


def _from_hub(location: Location) -> Any:
    subset, colon, split = location.part.partition(":")
    if not colon or "[" in subset:  # a slice of a split, as in train[:100], has a colon too
        subset, split = "", location.part
    try:
        return datasets.load_dataset(location.name, subset or None, split=split)
    except Exception as error:  # the library passes on those of HTTP, Arrow and its own builders
        raise InputError(
            f"{location.name} is no file or folder, and the Hub did not give its split {split!r} "
            f"(write owner/name:split or owner/name:subset:split): {error}"
        ) from error
