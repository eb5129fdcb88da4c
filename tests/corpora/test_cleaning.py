from collections import Counter

import pytest

from cudr.discourse.build.cleaning import clean
from cudr.discourse.build.filters import fault
from cudr.discourse.build.lexicon import spellings
from cudr.discourse.readers.annotated_relation import Annotation


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("But then , we ca n’t go . ”", "we can't go"),
        ("because the well - known dog 's bowl cost $ 5 ,", "the well-known dog's bowl cost $5"),
        ("The price , however , rose by 3 % [ 4 ] .", "the price rose by 3%"),
        ("She also sings ( badly ) <*> at home .", "she sings at home"),
        ("Although it rained ,", "it rained"),
        ("When it rains , we stay in .", "when it rains, we stay in"),
        ("So far nobody has called .", "so far nobody has called"),
        ("oh , um , i dont think so :)", "I don't think so"),
        ("We 're gon na win . They know it !", "we're gonna win, they know it"),
        ("Brill left .", "Brill left"),
        ("Quolls hunt at night .", "quolls hunt at night"),
        ("NASA agreed .", "NASA agreed"),
    ],
)
def test_corpus_text_becomes_a_plain_clause(text, expected):
    cases = spellings(["we asked Brill about quolls"])
    assert clean(text, cases, "Expansion.Conjunction", True, True) == expected
    assert clean(expected, cases, "Expansion.Conjunction") == expected


@pytest.mark.parametrize(
    ("arg2", "expected"),
    [
        ("and the roads stayed closed .", ""),
        ("but in winter it is empty .", ""),
        ("Bring a coat .", ""),
        ("and opened the door .", "fragment"),
        ("while looking at the sea .", "fragment"),
        ("which was a shame .", "fragment"),
        ("because of the snow .", "fragment"),
        ("if it rains .", "fragment"),
        ("Yes .", "fragment"),
        ("Did it rain ?", "question"),
        ("It rained" + " again" * 60, "too long"),
    ],
)
def test_fragments_are_told_from_clauses(arg2, expected):
    found = Annotation("rst", "GUM_a", "", "we went home", arg2, ("1", "2"), True)
    assert fault(found, found.arg1, clean(arg2, Counter(), connective_inside=True)) == expected
