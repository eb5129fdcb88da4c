"""One annotated continuation, as the statistics see it."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from cudr.causality.design.columns import (
    BOTH,
    CODINGS,
    MISSING,
    OTHER,
    RELATIONS,
    parse_connective,
    parse_gender,
    parse_verb_type,
    plain_words,
)
from cudr.causality.languages import Language
from cudr.causality.languages.registry import role_in_any_language
from cudr.errors import InputError

# Not in plain words, since a mark such as "*" may be a user's way to exclude a row.
_NO_VALUE = (*MISSING, "n/a", "#n/a", "<na>")
_NOT_EXCLUDED = (*_NO_VALUE, "false", "falsch", "no", "nein", "0", "0.0")
_ONE_REFERENT = ("subject", "object")


class Observation(NamedTuple):
    verb: str
    verb_type: str
    connective: str
    role: str  # of the connective: CAUSE, CONSEQUENCE or OTHER, and empty in Experiment 2
    subject_gender: str
    prompt: str
    continuation: str
    coreference: str
    connective_found: str
    relation: str
    relation_broad: str
    excluded: str
    pronoun_preference: float | None


def read_observation(
    row: Mapping[str, str], language: Language | None, roles: Mapping[str, str], where: str
) -> Observation:
    """Read a row whose labels a person may have corrected.

    Args:
        row: Its cells.
        language: That of its prompt, or None where it is not known.
        roles: What the user says that connectives ask for, by their plain words.
        where: The row's place, for messages.
    """
    if not (verb := verb_key(row["verb"], language)):
        raise InputError(f"{where}: verb is empty.")
    role = ""
    if connective := parse_connective(row["connective"], where):
        role_of = language.role_of if language else role_in_any_language
        role = roles.get(connective) or role_of(connective)
    coreference = _choice(row, "coreference", (*_ONE_REFERENT, BOTH, OTHER), where)
    relation, relation_broad = (_choice(row, coding, RELATIONS, where) for coding in CODINGS)
    found = plain_words(row["connective_found"])
    excluded = row["excluded"].strip()
    if role == OTHER:
        excluded = "neither a cause nor a consequence"
    elif excluded.lower() in _NOT_EXCLUDED:
        # Labels that a user has corrected may leave a row with nothing to count.
        if role:
            excluded = "" if coreference in _ONE_REFERENT else "not one referent"
        else:
            excluded = "" if relation and relation_broad else "no relation"
    return Observation(
        verb=verb,
        verb_type=parse_verb_type(row["verb_type"], where),
        connective=connective,
        role=role,
        subject_gender=parse_gender(row["subject_gender"], where),
        prompt=" ".join(row["prompt"].split()),
        continuation=row["continuation"].strip(),
        coreference=coreference,
        connective_found="" if found in MISSING else found,
        relation=relation,
        relation_broad=relation_broad,
        excluded=excluded,
        pronoun_preference=_probability(row.get("pronoun_preference", ""), where),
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


def _probability(text: str, where: str) -> float | None:
    if text.strip().lower() in _NO_VALUE:
        return None
    try:
        if 0 <= (value := float(text.replace(",", "."))) <= 1:
            return value
    except ValueError:
        pass
    raise InputError(f"{where}: pronoun_preference is {text!r}, not a number from 0 to 1.")
