import pytest

from cudr.causality.annotation import continuations
from cudr.causality.annotation.continuations import (
    ANOTHER_LANGUAGE,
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


@pytest.mark.parametrize(
    "text",
    [
        "Tim faszinierte Lea.",
        "Tim fasziniert Lea sehr",
        "Er fasziniert Lea.",
        "Lea fasziniert ihn immer wieder.",
        "Lea hat Tim sehr fasziniert.",
        "Er war von ihr fasziniert.",
        "Tim war fasziniert von ihr.",
        "„Tim, weil sie sang.“",
        "Lea, weil sie sang.",
    ],
)
def test_german_restarts(text):
    assert first_sentence(WEIL, text) == ("", REWORDS)


@pytest.mark.parametrize(
    "text", ["Sie sang so schön.", "Tim Musik liebte.", "Tim ihre Art faszinierend fand."]
)
def test_german_replies_that_go_on(text):
    assert first_sentence(WEIL, text) == (text, "")
    assert first_sentence(WEIL, f"... Tim, weil {text}") == (text, "")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Here is the sentence:\n\n“Mary fascinated John because she sang.”", ("she sang.", "")),
        ("One possibility: Mary fascinated John because she sang.", ("she sang.", "")),
        ('Your sentence: "Mary fascinated John because" is incomplete.', ("", CHAT)),
        ("The answer is: she sang.", ("", CHAT)),
    ],
)
def test_a_lead_in_goes_if_the_whole_sentence_follows(text, expected):
    assert first_sentence(BECAUSE, text) == expected


@pytest.mark.parametrize("prompting", ["foundation", "instruction", ""])
@pytest.mark.parametrize(
    "text",
    [
        "Mary fascinated John because he was bored",
        "<s> Mary fascinated John because he was bored</s><pad>",
        "<|begin_of_text|>Mary fascinated John because he was bored<|end_of_text|>She",
    ],
)
def test_text_that_was_decoded_with_its_prompt(text, prompting):
    assert first_sentence(BECAUSE._replace(prompting=prompting), text) == ("he was bored", "")


def test_a_foundation_model_may_repeat_itself():
    text = "Mary fascinated John because he was bored."
    assert first_sentence(BECAUSE._replace(prompting="foundation"), f" {text}") == (text, "")


@pytest.mark.parametrize(
    ("prompt", "text", "is_foreign"),
    [
        (WEIL, "he loved Lea.", True),
        (WEIL, "Tim was in love with her.", True),
        (BECAUSE, "John hatte keine Zeit für sie.", True),
        (WEIL, "er the lord of the rings las.", False),
        (WEIL, "Tim A Star Is Born mochte.", False),
        (BECAUSE, "John was a man in a hat.", False),
    ],
)
def test_another_language(prompt, text, is_foreign):
    expected = ("", ANOTHER_LANGUAGE) if is_foreign else (text, "")
    assert first_sentence(prompt._replace(prompting="foundation"), text) == expected
