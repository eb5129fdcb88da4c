"""What editors change in typed text without being asked, and a tokenizer would take as meant."""

import unicodedata

_PLAIN = str.maketrans("\u00a0\u202f‘’‚“”„", "  '''\"\"\"")


def as_typed(text: str) -> str:
    """With plain spaces, straight quotation marks and composed accents.

    >>> as_typed("“Jo\\u0308rg’s\\u00a0dog”")
    '"Jörg\\'s dog"'
    """
    return text if text.isascii() else unicodedata.normalize("NFC", text).translate(_PLAIN)
