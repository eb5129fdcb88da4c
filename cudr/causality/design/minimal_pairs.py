"""Pairs from the English design whose expected pronoun flips, for finding circuits."""

from itertools import product

from cudr.causality.design.stimuli import (
    CONNECTIVES,
    PRONOUNS,
    load_name_pairs,
    load_verbs,
    prompt_text,
)
from cudr.pairs.types import PromptPair


def minimal_pairs() -> dict[str, list[PromptPair]]:
    """The clean prompt always ends in "because", after which people speak of the stimulus.

    Each verb keeps one partner of the other type, and the two form a cluster, so that no verb is in
    both discovery and evaluation.
    """
    verbs, (because, as_a_result) = load_verbs("en"), CONNECTIVES["en"]
    stimulus_first = [verb.past for verb in verbs if verb.verb_type == "stimulus-experiencer"]
    stimulus_last = [verb.past for verb in verbs if verb.past not in stimulus_first]
    partners = zip(stimulus_first, stimulus_last, strict=True)
    pairs: dict[str, list[PromptPair]] = {"verb type": [], "connective": []}
    for both, names, genders, stimulus in product(
        partners, load_name_pairs("en"), ("fm", "mf"), (0, 1)
    ):
        subject, object_ = names if genders == "fm" else names[::-1]
        clean = prompt_text(subject, both[stimulus], object_, because)
        corrupt = {
            "verb type": prompt_text(subject, both[1 - stimulus], object_, because),
            "connective": prompt_text(subject, both[stimulus], object_, as_a_result),
        }
        right, wrong = ((f" {PRONOUNS['en'][genders[at]]}",) for at in (stimulus, 1 - stimulus))
        for swapped, prompt in corrupt.items():
            pairs[swapped].append(PromptPair(clean, prompt, right, wrong, repr(clean), both[0]))
    return pairs
