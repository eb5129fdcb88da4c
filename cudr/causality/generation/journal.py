"""The results of an unfinished run, one whole file a batch, so that a kill loses nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from cudr.errors import InputError
from cudr.files.ownership import Outputs
from cudr.files.storage import read_document, remove, write_document

RUN_DESCRIPTION = "run.json"
Entry = Sequence[Any]  # a row's number, and then what was found for it


class Journal:
    """`key` digests all that the results depend on. A run with another key sees none of these."""

    def __init__(self, run_folder: Path, key: str) -> None:
        self.folder = run_folder / f"journal-{key}"

    def add(self, entries: Sequence[Entry]) -> None:
        if entries:
            write_document(self.folder / f"{entries[0][0]}.json", "journal", {"entries": entries})

    def read(self) -> dict[int, Entry]:
        found: dict[int, Entry] = {}
        for path in self.folder.glob("*.json"):
            with suppress(InputError):  # a batch whose file is damaged is run again
                entries = read_document(path, "journal").get("entries", [])
                found |= {entry[0]: entry for entry in entries}
        return found

    @contextmanager
    def finishing(self, outputs: Outputs, run: dict[str, Any]) -> Iterator[Path]:
        """Yields a folder for the tables. The journal goes once they and `run` are in place."""
        with outputs.writing() as scratch:
            yield scratch
            write_document(scratch / RUN_DESCRIPTION, "run", run)
        remove(self.folder)
