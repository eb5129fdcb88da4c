"""All that depends on the language of the prompts: one `Language` each, and their registry.

`german.py` and `english.py` show how one is put together. Nothing here imports spaCy until a text
is parsed.
"""

from cudr.causality.languages.english import ENGLISH
from cudr.causality.languages.german import GERMAN
from cudr.causality.languages.grammar import Grammar, Mention
from cudr.causality.languages.language import (
    Connective,
    Design,
    Ending,
    Language,
    NamePair,
    Norms,
    ReplyPatterns,
    Verb,
    VerbNorm,
)
from cudr.causality.languages.registry import get_language, register_language, registered_languages

__all__ = [
    "ENGLISH",
    "GERMAN",
    "Connective",
    "Design",
    "Ending",
    "Grammar",
    "Language",
    "Mention",
    "NamePair",
    "Norms",
    "ReplyPatterns",
    "Verb",
    "VerbNorm",
    "get_language",
    "register_language",
    "registered_languages",
]

register_language(GERMAN)
register_language(ENGLISH)
