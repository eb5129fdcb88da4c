"""The continuations of an unfinished run, one whole file a batch, so that a kill loses nothing."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cudr.causality.generation.generator import Continuation
from cudr.errors import InputError
from cudr.files.storage import read_document, remove, write_document


class Journal:
    """`key` digests all that the results depend on. A run with another key sees none of these."""

    def __init__(self, run_folder: Path, key: str) -> None:
        self.folder = run_folder / f"journal-{key}"

    def add(self, continuations: Sequence[Continuation]) -> None:
        if continuations:
            path = self.folder / f"{continuations[0].row}.json"
            write_document(path, "journal", {"continuations": continuations})

    def read(self) -> dict[int, Continuation]:
        found: dict[int, Continuation] = {}
        for path in self.folder.glob("*.json"):
            with suppress(InputError):  # a batch whose file is damaged is generated again
                entries = read_document(path, "journal")["continuations"]
                found |= {entry[0]: Continuation(*entry) for entry in entries}
        return found

    def discard(self) -> None:
        remove(self.folder)
