import pytest

from cudr.causality.annotation import continuations
from cudr.causality.annotation.continuations import (
    CHAT,
    EMPTY,
    REPEATS,
    REWORDS,
    Prompt,
)
from cudr.causality.languages import ENGLISH, GERMAN

BECAUSE = Prompt("Mary fascinated John because", "because", "Mary", "John", "instruction")
COMMA = Prompt("Mary fascinated John,", "", "Mary", "John", "instruction")
WEIL = Prompt("Lea faszinierte Tim, weil", "weil", "Lea", "Tim", "instruction")


def first_sentence(prompt, text):
    return continuations.first_sentence(
        prompt, text, GERMAN if prompt.subject == "Lea" else ENGLISH
    )


@pytest.mark.parametrize("prompting", ["instruction", ""])
@pytest.mark.parametrize(
    "text",
    [
        " he was\nbored. She left.",
        "Mary fascinated John because he was bored.",
        "“Mary fascinated John, because he was bored.”",
        "**Mary fascinated John because** he was bored.",
        "...Mary fascinated John because... he was bored.",
        "… because he was bored.",
        "John because he was bored.",
        "Mary fascinated John because\n\nMary fascinated John because he was bored.",
    ],
)
def test_repetitions_and_later_sentences_go(text, prompting):
    assert first_sentence(BECAUSE._replace(prompting=prompting), text) == ("he was bored.", "")


@pytest.mark.parametrize(
    ("prompt", "text", "reason"),
    [
        (BECAUSE, " \n", EMPTY),
        (BECAUSE, "...", EMPTY),
        (BECAUSE, ". He left.", EMPTY),
        (BECAUSE, '"Mary fascinated John because..."', REPEATS),
        (COMMA, "Mary fascinated John. He left.", REPEATS),
        (BECAUSE, "Mary fascinated John with her stories.", REWORDS),
        (BECAUSE, "John was fascinated by Mary because she sang.", REWORDS),
        (BECAUSE, "She fascinated him because she sang.", REWORDS),
        (COMMA, "John was captivated by Mary, and he stayed.", REWORDS),
        (WEIL, "Tim war von Lea fasziniert, weil sie sang.", REWORDS),
        (BECAUSE, "Sure! Mary fascinated John because she sang.", CHAT),
        (BECAUSE, "I'm sorry, but he is unknown to me.", CHAT),
        (WEIL, "Hier ist eine Fortsetzung: sie sang.", CHAT),
    ],
)
def test_reasons(prompt, text, reason):
    assert first_sentence(prompt, text) == ("", reason)


def test_a_repetition_needs_no_comma():
    assert first_sentence(COMMA, "Mary fascinated John when she sang") == ("when she sang", "")


@pytest.mark.parametrize("prompting", ["foundation", ""])
@pytest.mark.parametrize("text", ["I told him about her.", "John was captivated by Mary."])
def test_others_may_write_what_an_instruction_model_may_not(prompting, text):
    assert first_sentence(BECAUSE._replace(prompting=prompting), text) == (text, "")
