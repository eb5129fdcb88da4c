"""The languages that cudr knows. They are looked up when needed, so a user's own count too."""

import re

from cudr.causality.design.columns import FEMALE, MALE, OTHER, RELATIONS
from cudr.causality.languages.language import Language
from cudr.errors import InputError

_LANGUAGES: dict[str, Language] = {}


def register_language(language: Language, replace: bool = False) -> None:
    """Make a language known to generation, `cudr annotate` and `cudr analyze`.

    Args:
        language: Its description.
        replace: Whether it may take the place of a language with the same code.
    """
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", language.code):
        raise InputError(f"The language code {language.code!r} must be one word in lower case.")
    if _LANGUAGES.get(language.code, language) is not language and not replace:
        raise InputError(
            f"The language {language.code!r} is already registered. Choose another code, or pass "
            "replace=True."
        )
    _check_values(language)
    _LANGUAGES[language.code] = language


def registered_languages() -> dict[str, Language]:
    """The languages by their codes, in the order of registration."""
    return dict(_LANGUAGES)


def get_language(code: str) -> Language:
    """The language with this code, in any letter case."""
    if (language := _LANGUAGES.get(code.lower())) is None:
        raise InputError(f"The language is {code!r}. Choose {' or '.join(_LANGUAGES)}.")
    return language


def language_of(prompt: str) -> Language | None:
    """The language that has more of the prompt's words than any other, if one does.

    Words with a capital do not count, since a name may be a common word of some language.

    >>> language_of("Will mochte Hope,").code, language_of("Ann met Tom,")
    ('de', None)
    """
    words = prompt.replace(",", " ").split()
    leader, most = None, 0
    for language in _LANGUAGES.values():
        known = len(language.vocabulary.intersection(words))
        if known >= most:
            leader, most = (language if known > most else None), known
    return leader


def role_in_any_language(connective: str) -> str:
    """For text of an unknown language: the role on which all that know the connective agree."""
    roles = {language.role_of(connective) for language in _LANGUAGES.values()} - {OTHER}
    return roles.pop() if len(roles) == 1 else OTHER


def _check_values(language: Language) -> None:
    """A misspelt value would drop rows from the statistics without a word."""
    relations = [r for c in language.connectives for r in (c.relation, c.relation_broad) if r]
    if wrong := [relation for relation in relations if relation not in RELATIONS]:
        raise InputError(
            f"{language.name}: the relation {wrong[0]!r} is none of {', '.join(RELATIONS)}."
        )
    if set(language.pronouns) != {FEMALE, MALE}:
        raise InputError(f"{language.name}: pronouns needs the keys {FEMALE!r} and {MALE!r}.")
