"""The text of users' files, in the encodings that editors and spreadsheets save."""

import math
import unicodedata
from pathlib import Path

lazy from charset_normalizer import from_bytes

from cudr.errors import InputError

MAX_FILE_BYTES = 500_000_000


def require_size_in_limit(path: Path, unpacked_bytes: int = 0) -> None:
    """Stop at a file that is past the limit as it is or, if it is compressed, unpacked."""
    if max(path.stat().st_size, unpacked_bytes) > MAX_FILE_BYTES:
        state = " when unpacked" * bool(unpacked_bytes)
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB{state}.")


def read_text(path: Path) -> str:
    """A UTF-8, UTF-16 or Windows-1252 file, with plain line ends and composed accents."""
    try:
        require_size_in_limit(path)
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    # With a sample of one character, the library cannot judge by how the text looks, which goes
    # wrong on short files. It follows the byte-order mark, and else takes UTF-8 if that is valid.
    decoded = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 (CSV UTF-8)."
        )
    return plain_text(text)


def plain_text(text: str) -> str:
    """With line feeds alone and composed accents, as the text of every file is."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)
