"""One annotated continuation, as the statistics see it."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from cudr.causality.design.columns import (
    BOTH,
    CODINGS,
    CONTROL,
    EXPLANATION,
    MISSING,
    NAMES,
    NEXT_MENTION,
    OTHER,
    PRONOUNS,
    RELATIONS,
    genders,
    parse_connective,
    parse_gender,
    parse_verb_type,
    plain_words,
)
from cudr.causality.design.endings import COMMA, CONNECTIVE, prompt_end
from cudr.causality.languages import Language
from cudr.causality.languages.registry import role_in_any_language
from cudr.errors import InputError
from cudr.files.columns import column_key

# Not in plain words, since a mark such as "*" may be a user's way to exclude a row.
NO_VALUE = (*MISSING, "n/a", "#n/a", "<na>")
_NOT_EXCLUDED = (*NO_VALUE, "false", "falsch", "no", "nein", "0", "0.0")
_ONE_REFERENT = ("subject", "object")
DESIGN_COLUMNS = ("verb_type", "connective", "subject_gender")  # which can split an analysis too
GIVEN = "the prompt's pronoun decides"


class Observation(NamedTuple):
    verb: str
    verb_type: str
    connective: str
    role: str  # of the ending: CAUSE, CONSEQUENCE, NEXT_MENTION, and empty for a bare comma
    subject_gender: str
    prompt: str
    continuation: str
    coreference: str
    connective_found: str
    relation: str
    relation_broad: str
    excluded: str  # from the count of referents or, after a bare comma, of relations
    pronoun_preference: float | None  # with names of one gender, the preference for a name
    ending: str  # the kind of a PromptEnd
    variant: tuple[str, ...]  # how the prompt departs from the paper's
    has_relation: bool  # which counts
    explanation_preference: float | None
    control_verb: str
    control_preference: float | None
    own: tuple[tuple[str, str], ...]  # the user's other cells, with their columns

    def level(self, column: str) -> str:
        """A cell as a condition, whatever its letter case. Empty if there is none."""
        if _key(column) in DESIGN_COLUMNS:
            return str(getattr(self, _key(column)))
        for name, cell in self.own:
            if _key(name) == _key(column):
                return level_of(cell)
        return ""


_key = lru_cache(maxsize=4096)(column_key)


def level_of(cell: str) -> str:
    return " ".join(cell.casefold().split())


def read_observation(
    row: Mapping[str, str],
    language: Language | None,
    roles: Mapping[str, str],
    own_columns: Sequence[str],
    where: str,
) -> Observation:
    """Read a row whose labels a person may have corrected.

    Args:
        row: Its cells.
        language: That of its prompt, or None where it is not known.
        roles: What the user says that connectives ask for, by their plain words.
        own_columns: The columns that are only passed on.
        where: The row's place, for messages.
    """
    if not (verb := verb_key(row["verb"], language)):
        raise InputError(f"{where}: verb is empty.")
    connective = parse_connective(row["connective"], where)
    ending, _, pronoun = prompt_end(row["prompt"], bool(connective))
    role = "" if ending == COMMA else OTHER
    if connective:
        role_of = language.role_of if language else role_in_any_language
        role = roles.get(connective) or role_of(connective)
    gender = parse_gender(row["subject_gender"], where)
    one_gender = genders(row, where) == (gender, gender)
    departures = {
        f"“{connective}”" if ending == CONNECTIVE else ending: role == OTHER,
        "pronoun given": bool(pronoun),
        "one gender": one_gender,
    }
    coreference = _choice(row, "coreference", (*_ONE_REFERENT, BOTH, OTHER), where)
    relation, relation_broad = (_choice(row, coding, RELATIONS, where) for coding in CODINGS)
    found = plain_words(row["connective_found"])
    excluded, has_relation = row["excluded"].strip(), False
    if excluded.lower() in _NOT_EXCLUDED:
        # Labels that a user has corrected may leave a row with nothing to count.
        has_relation = bool(relation and relation_broad and not connective)
        if not role:
            excluded = "" if has_relation else "no relation"
        elif pronoun and not one_gender:
            excluded = GIVEN
        else:
            excluded = "" if coreference in _ONE_REFERENT else "not one referent"
    return Observation(
        verb=verb,
        verb_type=parse_verb_type(row.get("verb_type", ""), where),
        connective=connective,
        role=NEXT_MENTION if role == OTHER else role,
        subject_gender=gender,
        prompt=" ".join(row["prompt"].split()),
        continuation=row["continuation"].strip(),
        coreference=coreference,
        connective_found="" if found in MISSING else found,
        relation=relation,
        relation_broad=relation_broad,
        excluded=excluded,
        pronoun_preference=_probability(row, NAMES if one_gender else PRONOUNS, where),
        ending=ending,
        variant=tuple(name for name, holds in departures.items() if holds),
        has_relation=has_relation,
        explanation_preference=_probability(row, EXPLANATION, where),
        control_verb=verb_key(row.get("control_verb", ""), None),
        control_preference=_probability(row, CONTROL, where),
        own=tuple([(name, row[name]) for name in own_columns]),
    )


@lru_cache(maxsize=4096)
def verb_key(text: str, language: Language | None) -> str:
    """One spelling for a verb, so that people's infinitives meet the prompts' past forms.

    >>> from cudr.causality.languages import GERMAN
    >>> verb_key(" Sorgen  sich um", GERMAN), verb_key("Zapped.", None)
    ('sorgte sich um', 'zapped')
    """
    verb = " ".join(text.lower().split()).strip(" .,;")
    return language.past_forms.get(verb, verb) if language else verb


def _choice(row: Mapping[str, str], column: str, values: Sequence[str], where: str) -> str:
    value = plain_words(row.get(column, ""))
    if value not in (*values, *MISSING):
        raise InputError(
            f"{where}: {column} is {row[column]!r}. Write {', '.join(values)} or nothing."
        )
    return value if value in values else ""


def _probability(row: Mapping[str, str], column: str, where: str) -> float | None:
    if (text := row.get(column, "")).strip().lower() in NO_VALUE:
        return None
    try:
        if 0 <= (value := float(text.replace(",", "."))) <= 1:
            return value
    except ValueError:
        pass
    raise InputError(f"{where}: {column} is {text!r}, not a number from 0 to 1.")
