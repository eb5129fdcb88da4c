"""The words whose probabilities are compared after a prompt, before any text is generated."""

import re
from collections.abc import Sequence
from itertools import cycle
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
    if around := _around_verb(stimulus):
        return _connectives(around, language, control_verb)
    if (stem := _before_mention(stimulus)) is None:
        return {}
    if stimulus.one_gender:
        names = tuple(stimulus.cells.get(name, "").strip() for name in ("subject", "object"))
        return {NAMES: Choice(stem, names)} if all(names) else {}
    if stimulus.subject_gender is None:
        return {}
    genders = (FEMALE, MALE) if stimulus.subject_gender == FEMALE else (MALE, FEMALE)
    spelt = str.capitalize if ends_sentence(stem) else str
    return {PRONOUNS: Choice(stem, tuple(spelt(language.pronouns[gender]) for gender in genders))}


def needs_language(stimulus: Stimulus) -> bool:
    """Whether a prompt's choices are among words of its language, and not among its names."""
    has_pronouns = stimulus.subject_gender is not None and not stimulus.one_gender
    return bool(_around_verb(stimulus)) or (has_pronouns and _before_mention(stimulus) is not None)


def control_verbs(stimuli: Sequence[Stimulus], language: Language) -> list[str]:
    """The neutral verbs take turns over the prompts that get one. The others get ""."""
    turns = cycle(language.neutral_verbs)
    return [next(turns, "") if _around_verb(stimulus) else "" for stimulus in stimuli]


def _before_mention(stimulus: Stimulus) -> str | None:
    """The text that a mention of one of the two people follows. None if a connective is next."""
    kind, stem, pronoun = prompt_end(stimulus.prompt, stimulus.experiment == 1)
    return None if kind in (COMMA, NO_PUNCTUATION) and not pronoun else stem


def _around_verb(stimulus: Stimulus) -> tuple[str, ...]:
    """What comes before the verb, the verb and the rest, where a connective is to follow."""
    verb = stimulus.cells.get("verb", "").strip()
    if not verb or _before_mention(stimulus) is not None:
        return ()
    _, stem, _ = prompt_end(stimulus.prompt, stimulus.experiment == 1)
    # The last mention counts, since other sentences may come before the item.
    parts = re.fullmatch(rf"(.*)\b({re.escape(verb)})\b(.*)", stem.removesuffix(","), re.DOTALL)
    return parts.groups() if parts else ()


def _connectives(around: Sequence[str], language: Language, control: str) -> dict[str, Choice]:
    """They follow the punctuation that a cause takes, since an English comma works against one."""
    if not (language.rivals and control):
        return {}
    (before, verb, after), cause = around, language.design.cause
    words, after = (cause.connective, *language.rivals), after + "," * cause.comma
    return {
        EXPLANATION: Choice(before + verb + after, words),
        CONTROL: Choice(before + control + after, words),
    }
