"""What people do with the bundled verbs, in the shape of an analysed model."""

import json
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def human_norms() -> dict[str, dict[str, Any]]:
    """The norms of each language, with their credit."""
    text = (files("cudr.resources") / "human-norms.json").read_text(encoding="utf-8")
    norms: dict[str, dict[str, Any]] = json.loads(text)
    return norms


@cache
def _prompt_forms() -> dict[str, str]:
    verbs = [verb for norms in human_norms().values() for verb in norms["verbs"]]
    return {form: verb["verb"] for verb in verbs for form in verb["other_forms"]}


def verb_key(text: str) -> str:
    """One spelling for a verb, so that people's infinitives meet the prompts' past forms.

    >>> verb_key(" Sorgen  sich um"), verb_key("Zapped.")
    ('sorgte sich um', 'zapped')
    """
    verb = " ".join(text.lower().split()).strip(" .,;")
    return _prompt_forms().get(verb, verb)


def norms_language(verbs: Iterable[str]) -> str | None:
    """The language whose norms cover most of `verbs`, if any has one of them."""
    wanted = set(verbs)
    covered = {
        language: sum(verb["verb"] in wanted for verb in norms["verbs"])
        for language, norms in human_norms().items()
    }
    language = max(covered, key=covered.__getitem__)
    return language if covered[language] else None
