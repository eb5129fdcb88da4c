"""One set of answers for each class of rows, such as every plural verb after a plural subject."""

import re
from collections.abc import Mapping, Sequence

from cudr.errors import InputError
from cudr.files.autocorrect import as_typed
from cudr.files.cells import cell_text
from cudr.files.json_files import MAX_LINES
from cudr.files.tables import column_key, read_table
from cudr.pairs.answers import listed_answers
from cudr.pairs.spacing import spaced_answers

# For each class, its answers or "table:column".
AnswerSets = Mapping[str | int, str | Sequence[str]]

_Texts = tuple[str, ...]


class ClassAnswers:
    """A class's own answers are right, and those of all other classes are wrong."""

    def __init__(self, answer_sets: AnswerSets) -> None:
        if not isinstance(answer_sets, Mapping) or len(answer_sets) < 2:
            raise InputError(
                "answer_sets needs two classes or more, each with its answers, such as "
                """'{"0": ["is", "was"], "1": ["are", "were"]}'."""
            )
        sets = {_class_key(cell_text(key)): _read_set(key, v) for key, v in answer_sets.items()}
        if len(sets) < len(answer_sets):
            raise InputError(f"answer_sets names a class twice: {list(answer_sets)}.")
        owners: dict[str, str] = {}
        for key, answers in sets.items():
            for answer in answers:
                if (owner := owners.setdefault(as_typed(answer).strip(" "), key)) != key:
                    raise InputError(
                        f"answer_sets: {answer!r} belongs to the classes {owner!r} and {key!r}, "
                        "so it would be both right and wrong. Take it out."
                    )
        self._answers = {
            key: (right, tuple(a for other in sets if other != key for a in sets[other]))
            for key, right in sets.items()
        }

    def of(self, cell: str, prompt: str | None, where: str) -> tuple[_Texts, _Texts]:
        """The right and the wrong answers of a row's class, spelt as they follow the prompt."""
        if (key := _class_key(cell)) not in self._answers:
            raise InputError(
                f"{where}: the class is {cell!r}, and answer_sets has only "
                f"{', '.join(map(repr, self._answers))}."
            )
        return spaced_answers(prompt, *self._answers[key], where)


def _class_key(text: str) -> str:
    """The same for the spellings that a class gets from Excel and pandas.

    >>> _class_key("TRUE"), _class_key("1.0")
    ('true', '1')
    """
    return re.sub(r"(?<=\d)[.,]0\Z", "", text.strip().lower())


def _read_set(key: object, given: str | Sequence[str]) -> _Texts:
    if not isinstance(given, str):
        return listed_answers(cell_text(list(given)), str(key), "answer_sets", verbatim=True)
    source, _, column = given.rpartition(":")
    if not source or not column:
        raise InputError(
            f"answer_sets: the class {key!r} has {given!r}. Give a list of answers, or a table and "
            "its column, as in 'verbs.csv:plural'."
        )
    name = column_key(column)
    table = read_table(source, [name], max_rows=MAX_LINES, words=[name])
    # One class's column may be shorter than another's.
    if not (answers := tuple(row[name] for row in table.rows if row[name].strip())):
        raise InputError(f"{source}: column {column!r} holds no answers.")
    return answers
