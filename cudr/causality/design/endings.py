"""How a prompt ends, which decides what its continuations can show."""

import re
from typing import NamedTuple

from cudr.causality.languages import registered_languages

CONNECTIVE, COMMA, FULL_STOP, NO_PUNCTUATION = "connective", "comma", "full stop", "no punctuation"
# What shows a participant where to write.
_GAP = re.compile(r"(?:\s*(?:\.{3,}|…|_+))+\s*\Z")


class PromptEnd(NamedTuple):
    kind: str  # of `stem`: CONNECTIVE, COMMA, FULL_STOP or NO_PUNCTUATION
    stem: str  # the prompt before its pronoun
    pronoun: str  # the subject pronoun with which the prompt begins the next clause, if it does


def prompt_end(prompt: str, has_connective: bool) -> PromptEnd:
    """
    >>> prompt_end("Mary bored Tom. He", False)
    PromptEnd(kind='full stop', stem='Mary bored Tom.', pronoun='He')
    >>> prompt_end("Mary bored Tom, …", False).kind, prompt_end("Mary bored Tom because", True).kind
    ('comma', 'connective')
    """
    stem = prompt.rstrip()
    if stem.endswith(("...", "…", "_")):
        stem = _GAP.sub("", stem)
    before, _, last = stem.rpartition(" ")
    languages = registered_languages().values()
    is_pronoun = any(last.lower() in language.pronouns.values() for language in languages)
    # Without a connective or a mark before it, it is the object: "Tim mochte sie".
    if is_pronoun and before and (has_connective or not before[-1].isalnum()):
        stem, pronoun = before.rstrip(), last
    else:
        pronoun = ""
    if has_connective:
        return PromptEnd(CONNECTIVE, stem, pronoun)
    if ends_sentence(stem):
        return PromptEnd(FULL_STOP, stem, pronoun)
    return PromptEnd(COMMA if stem.endswith(",") else NO_PUNCTUATION, stem, pronoun)


def ends_sentence(text: str) -> bool:
    return text.rstrip("\"'”“’»«").endswith((".", "!", "?"))
