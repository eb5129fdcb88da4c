"""Whether typed answers start a new word, since spreadsheets and people drop or add spaces.

The prompt's end decides, once for all the answers of a row.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from cudr.errors import InputError
from cudr.files.autocorrect import as_typed

# Ends of a prompt, other than a letter or a digit, after which a new word starts.
_WORD_END = re.compile(
    r"""(?: (?:[^\W_]|[,.!?])["»] | [,.!?;:…)\]}%°] | :\*\* | s'  # closing marks
        | [^\W\d]\++  # as in C++
        | \ [-=+*/<>→×÷–—&|]+  # a sign that has a space before it, as in "3 + 4 ="
    )\Z""",
    re.VERBOSE,
)
# Answers that follow a word without a space: closing marks, 's, a line break, a special token.
_ATTACHED = re.compile(
    r"""[.,](?!\d) | [;:!?…)\]}%\s] | ["'»]+\W*\Z | (?:'(?:s|t|d|m|re|ve|ll)|n't)\b
        | <[^<>\s]+>""",
    re.VERBOSE,
)
_SUFFIX = re.compile(r"-[^\W\d]")
_CLOSED_QUOTATION = re.compile(r"(?:^|\s)'[^']+'\Z")
_CENTURY = re.compile(r"(?<!\d)\d\d\Z")
_EMOJI = "So"  # Unicode's category of other symbols
_UNSPACED_SCRIPTS = ("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")

_Texts = tuple[str, ...]


class _Typed(NamedTuple):
    """A row's answers in both spellings, and what they say about the choice between them."""

    bare: tuple[_Texts, _Texts]
    spaced: tuple[_Texts, _Texts]
    words: _Texts  # those that the choice bears on
    with_space: int  # how many of these were typed with a space
    numbers: bool  # whether one of these starts with a digit
    signs: bool  # whether all of these are signs, or endings such as -ing


def spaced_answers(
    prompt: str | None, right: _Texts, wrong: _Texts, where: str
) -> tuple[_Texts, _Texts]:
    """The answers as they follow the prompt. Without a prompt, they stay as they are.

    >>> spaced_answers("Two minus five equals", ("-3",), ("3",), "")
    ((' -3',), (' 3',))
    >>> spaced_answers("he said", (".",), ("that ",), "")
    (('.',), (' that',))
    """
    if prompt is None:
        return right, wrong
    typed = _typed(right, wrong)
    if typed.with_space == len(typed.words):
        return typed.spaced
    if prompt.endswith(" ") and not ends_in_century(prompt.rstrip(" ")):
        return typed.spaced
    new_word = _starts_new_word(prompt.rstrip(" "), typed)
    if new_word is None or (typed.with_space and not new_word):
        raise InputError(
            f"{where}: it is not clear whether a space stands between {prompt[-20:]!r} and "
            f"{typed.words[0][:20]!r}. If so, put one before each answer. If not, add a column "
            "'verbatim' that says yes, and the row is taken as it is."
        )
    return typed.spaced if new_word else typed.bare


def spaced_text(prompt: str, text: str) -> str:
    """A text as it follows the prompt. A space that was typed before it stays.

    >>> [spaced_text("Ann met Tom", text) for text in ("because", " and", ", who", "'s dog", "")]
    [' because', ' and', ', who', "'s dog", '']
    """
    as_words = _typed(("word",), ())
    is_apart = text and not _ATTACHED.match(as_typed(text)) and _starts_new_word(prompt, as_words)
    return f" {text}" if is_apart else text


def ends_in_century(prompt: str) -> bool:
    """
    >>> ends_in_century("from 1732 to 17"), ends_in_century("15 16 17")
    (True, False)
    """
    century = _CENTURY.search(prompt[-3:])
    return bool(century and re.search(rf"(?<!\d){century[0]}\d\d(?!\d)", prompt))


@lru_cache(maxsize=4096)  # many rows have the same answers, and a class may have thousands
def _typed(right: _Texts, wrong: _Texts) -> _Typed:
    groups = [[as_typed(answer).rstrip(" ") for answer in group] for group in (right, wrong)]
    free = [answer for answer in groups[0] + groups[1] if not _is_attached(answer)]
    words = tuple(answer.lstrip(" ") for answer in free)

    def spelt(answers: Sequence[str], gap: str) -> _Texts:
        return tuple([a if _is_attached(a) else gap + a.lstrip(" ") for a in answers])

    return _Typed(
        bare=(spelt(groups[0], ""), spelt(groups[1], "")),
        spaced=(spelt(groups[0], " "), spelt(groups[1], " ")),
        words=words,
        with_space=sum(answer.startswith(" ") for answer in free),
        numbers=any(word[0].isdigit() for word in words),
        signs=all(_SUFFIX.match(word) or not any(map(str.isalnum, word)) for word in words),
    )


def _is_attached(answer: str) -> bool:
    return bool(_ATTACHED.match(answer.lstrip(" ")))


def _starts_new_word(prompt: str, answers: _Typed) -> bool | None:
    """None where the prompt could as well go on with a space as without one."""
    last = prompt[-1]
    kind = unicodedata.category(last)
    if not last.isascii() and kind != _EMOJI and _in_unspaced_script(last):
        return False
    after_word = kind[0] in "LMN" or kind == _EMOJI or _WORD_END.search(prompt[-8:])
    if not (after_word or (last == "'" and _CLOSED_QUOTATION.search(prompt))):
        return False
    if answers.with_space:
        return True
    if answers.signs:
        return None
    if answers.numbers:
        if last.isdigit():  # "1 2 3 4" and 5, or "from 1732 to 17" and 45
            years = all(len(word) == 2 for word in answers.words)
            return False if years and ends_in_century(prompt) else None
        if last in ".,:" and prompt[-2:-1].isdigit():  # "1, 2, 3," and 4, or "pi is 3." and 14
            return True if re.search(rf"\d\{last} ", prompt) else None
        if prompt.endswith(" -"):
            return None
    return True


def _in_unspaced_script(character: str) -> bool:
    name = unicodedata.name(character, "")
    wide = unicodedata.east_asian_width(character) in "WF" and not name.startswith("HANGUL")
    return wide or name.startswith(_UNSPACED_SCRIPTS)
