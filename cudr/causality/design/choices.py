"""The words whose probabilities are compared after a prompt, before any text is generated."""

import re
from typing import NamedTuple

from cudr.causality.design.columns import CONTROL, EXPLANATION, FEMALE, MALE, NAMES, PRONOUNS
from cudr.causality.design.endings import COMMA, NO_PUNCTUATION, ends_sentence, prompt_end
from cudr.causality.design.stimuli import Stimulus
from cudr.causality.languages import Language


class Choice(NamedTuple):
    """The first of `words` against all of them, as the next word after `prompt`."""

    prompt: str
    words: tuple[str, ...]


def choices_of(stimulus: Stimulus, language: Language, control_verb: str) -> dict[str, Choice]:
    """A prompt's choices by their column of the output.

    >>> from cudr.causality.languages import ENGLISH
    >>> comma = Stimulus({"verb": "bored"}, "Mary bored Tom,", 2, "f", "")
    >>> {name: c.prompt for name, c in choices_of(comma, ENGLISH, "met").items()}
    {'explanation_preference': 'Mary bored Tom', 'control_preference': 'Mary met Tom'}
    >>> choices_of(comma._replace(prompt="Mary bored Tom. He"), ENGLISH, "met")
    {'pronoun_preference': Choice(prompt='Mary bored Tom.', words=('She', 'He'))}
    """
    kind, stem, pronoun = prompt_end(stimulus.prompt, stimulus.experiment == 1)
    if kind in (COMMA, NO_PUNCTUATION) and not pronoun:
        return _connectives(stem, stimulus.cells.get("verb", "").strip(), language, control_verb)
    if stimulus.one_gender:
        names = tuple(stimulus.cells.get(name, "").strip() for name in ("subject", "object"))
        return {NAMES: Choice(stem, names)} if all(names) else {}
    if stimulus.subject_gender is None:
        return {}
    genders = (FEMALE, MALE) if stimulus.subject_gender == FEMALE else (MALE, FEMALE)
    spelt = str.capitalize if ends_sentence(stem) else str
    return {PRONOUNS: Choice(stem, tuple(spelt(language.pronouns[gender]) for gender in genders))}


def control_verb(number: int, language: Language) -> str:
    """The neutral verb for the row with this number: they take turns."""
    verbs = language.neutral_verbs
    return verbs[number % len(verbs)] if verbs else ""


def _connectives(stem: str, verb: str, language: Language, control: str) -> dict[str, Choice]:
    """They follow the punctuation that a cause takes, since an English comma works against one."""
    cause = language.design.cause
    prompt = stem.removesuffix(",") + "," * cause.comma
    # The last mention counts, since other sentences may come before the item.
    around = re.fullmatch(rf"(.*)\b{re.escape(verb)}\b(.*)", prompt, re.DOTALL)
    if not (verb and around and language.rivals and control):
        return {}
    words = (cause.connective, *language.rivals)
    return {
        EXPLANATION: Choice(prompt, words),
        CONTROL: Choice(f"{around[1]}{control}{around[2]}", words),
    }
