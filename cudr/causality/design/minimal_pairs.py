"""Pairs from the English design whose expected pronoun flips, for finding circuits."""

from itertools import product

from cudr.causality.design.columns import FEMALE, MALE, STIMULUS_EXPERIENCER
from cudr.causality.design.stimuli import prompt_text
from cudr.causality.languages.english import ENGLISH
from cudr.pairs.types import PromptPair


def minimal_pairs() -> dict[str, list[PromptPair]]:
    """The clean prompt always ends in "because", after which people speak of the stimulus.

    Each verb keeps one partner of the other type, and the two form a cluster, so that no verb is in
    both discovery and evaluation.
    """
    verbs, name_pairs, because, as_a_result = ENGLISH.design
    stimulus_first = [verb.past for verb in verbs if verb.verb_type == STIMULUS_EXPERIENCER]
    stimulus_last = [verb.past for verb in verbs if verb.past not in stimulus_first]
    partners = zip(stimulus_first, stimulus_last, strict=True)
    pairs: dict[str, list[PromptPair]] = {"verb type": [], "connective": []}
    for (se_verb, es_verb), names, female_subject in product(partners, name_pairs, (True, False)):
        subject, object_ = names if female_subject else reversed(names)
        genders = (FEMALE, MALE) if female_subject else (MALE, FEMALE)
        to_subject, to_object = ((f" {ENGLISH.pronouns[gender]}",) for gender in genders)
        for verb, partner, right, wrong in [
            (se_verb, es_verb, to_subject, to_object),
            (es_verb, se_verb, to_object, to_subject),
        ]:
            clean = prompt_text(subject, verb, object_, because)
            corrupt = {
                "verb type": prompt_text(subject, partner, object_, because),
                "connective": prompt_text(subject, verb, object_, as_a_result),
            }
            for swapped, prompt in corrupt.items():
                pairs[swapped].append(PromptPair(clean, prompt, right, wrong, repr(clean), se_verb))
    return pairs
