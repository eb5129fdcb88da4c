"""Names for the parts of a clean prompt, by which attention and position scores are given."""

import re
from collections.abc import Mapping, Sequence

from cudr.errors import InputError
from cudr.files.autocorrect import as_typed
from cudr.files.columns import column_key
from cudr.pairs.types import Span, TokenPair, shared_length

ANSWER, WRONG_ANSWER, CHANGED = "answer", "wrong_answer", "changed"
FIRST, LAST, OTHER = "first", "last", "other"
_COLUMN_START = "span_"


def token_spans(pair: TokenPair, named: Sequence[str] = ()) -> list[str]:
    """One name for each token of the clean prompt: that in `named`, or else the first that fits.

    >>> token_spans(TokenPair([0, 7, 3, 4, 8, 5], [0, 1, 2, 4, 8, 5], [7], [8]))
    ['first', 'answer', 'changed', 'other', 'wrong_answer', 'last']
    """
    tokens, changed = pair.original, _changed(pair.original, pair.counterfactual)

    def name(at: int) -> str:
        fits = {
            ANSWER: tokens[at] in pair.answers,
            WRONG_ANSWER: tokens[at] in pair.wrong_answers,
            CHANGED: at in changed,
            FIRST: at == 0,
            LAST: at == len(tokens) - 1,
        }
        return next((name for name in fits if fits[name]), OTHER)

    return [(at < len(named) and named[at]) or name(at) for at in range(len(tokens))]


def spans_of_row(row: Mapping[str, str], clean: str, where: str) -> tuple[Span, ...]:
    """From columns such as `span_subject`, whose cells quote the prompt. `#2` takes the second.

    >>> spans_of_row({"span_s2": "Al#2"}, "Al and Alma met, and Al left", "")
    (Span(name='s2', start=21, end=23),)
    """
    spans = []
    for column, cell in row.items():
        if not (column_key(column).startswith(_COLUMN_START) and cell.strip()):
            continue
        words, _, number = as_typed(cell).strip().rpartition("#")
        if not (words and number.isdecimal()):
            words, number = as_typed(cell).strip(), ""
        found = _occurrences(words.strip(), clean)
        if not (found := found[int(number) - 1 :][: bool(int(number))] if number else found):
            raise InputError(f"{where}: the clean prompt does not have {cell!r} of {column!r}.")
        name = column_key(column).removeprefix(_COLUMN_START)
        spans += [Span(name, *match.span()) for match in found]
    return tuple(spans)


def _occurrences(words: str, text: str) -> list[re.Match[str]]:
    """As whole words or, for scripts and endings that have no such bounds, anywhere."""
    whole = re.finditer(rf"(?<!\w){re.escape(words)}(?!\w)", text)
    return list(whole) or list(re.finditer(re.escape(words), text))


def _changed(original: list[int], other: list[int]) -> set[int]:
    if len(original) == len(other):
        return {at for at, token in enumerate(original) if token != other[at]}
    start = shared_length(original, other)
    end = len(original) - shared_length(original[start:][::-1], other[start:][::-1])
    return set(range(start, end))
