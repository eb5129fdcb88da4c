"""Model-written sentences, one for each rule of grammar."""

import pytest

GERMAN = [
    ("er so klug war.", "object"),
    ("sie so klug war.", "subject"),
    ("sie bald heirateten.", "both"),
    ("sie sich oft trafen", "both"),
    ("sie ein Paar sind.", "both"),
    ("sie sich nicht mehr sehen konnten, was sie traurig machte.", "both"),
    ("sie sich trennten und er auszog.", "both"),
    ("sie, als er kam, beide lachten.", "both"),
    ("sie anfingen zu streiten.", "both"),
    ("sie anfing zu weinen.", "subject"),
    ("sie sich nicht traute, wegzugehen", "subject"),
    ("sie sich nicht mehr traute, mit ihm zu reden.", "subject"),
    ("sie laut redete und alle auf sie schauten.", "subject"),
    ("sie beschloss auszuziehen", "subject"),
    ("sie gut singen kann.", "subject"),
    ("sie so glücklich schien.", "subject"),
    ("sie tanzen und singen konnte.", "subject"),
    ("sie hat lachen müssen.", "subject"),
    ("sie dachte die anderen würden lachen", "subject"),
    ("sie einen schönen, großen Garten hatte.", "subject"),
    ("sie ihn nicht mehr sehen", "subject"),
    ("sie größer als er war.", "subject"),
    ("sie Dinge wusste, die andere nicht wussten.", "subject"),
    ("sie seine Witze langweilten.", "subject"),
    ("es ihm schlecht ging.", "object"),
    ("ihr sein Mut imponierte.", "subject"),
    ("ihm ihre Art gefiel.", "object"),
    ("ihn Lea anrief.", "subject"),
    ("ihr Tim half.", "object"),
    ("Tim Lea half.", "object"),
    ("Lea Tim half.", "subject"),
    ("tim sie mochte", "object"),
    ("Tims Vater krank war.", "object"),
    ("er und sie sich mochten.", "both"),
    ("Lea und Tim sich mochten.", "both"),
    ("sowohl er als auch sie Musik liebten.", "both"),
    ("sich die beiden trennten.", "both"),
    ("beide Musik mochten.", "both"),
    ("er und sein Bruder lachten.", "other"),
    ("er noch Anna liebte.", "object"),
    ("Anna krank war.", "other"),
    ("Peter krank war.", "other"),
    ("dieser gerne las.", "object"),
    ("dieser Hunger hatte.", "object"),
    ("dieser Arzt war.", "object"),
    ("diese schöne Haare hatte.", "subject"),
    ("diese Angst vor ihm hatte.", "subject"),
    ("diese Geschichte ihn rührte.", "object"),
    ("diese Geschichte spannend war.", "other"),
    ("der sich sofort verliebte.", "object"),
    ("der junge Mann sich verliebte.", "object"),
    ("der Mann ihrer Schwester krank war.", "subject"),
    ("die Polizei ihre Arbeit tat.", "other"),
    ("das Wetter schön war.", "other"),
    (", als er kam, sie schon schlief.", "subject"),
    ("immer wenn er kam, sie lachte.", "subject"),
    ("das, was er sagte, klug war.", "object"),
    ("es dunkel war und sie nichts sah.", "subject"),
    ("es regnete. Er ging.", "other"),
    ("weil sie loyal war.", "subject"),
    ("jdf", ""),
]
ENGLISH = [
    ("he was kind.", "object"),
    ("she's a poet", "subject"),
    (", John left.", "object"),
    ("they were friends.", "both"),
    ("he and Mary were friends.", "both"),
    ("both of them liked music.", "both"),
    ("the two became friends.", "both"),
    ("Mary and I had a talk.", "other"),
    ("her stories were funny.", "subject"),
    ("of his fear.", "object"),
    ("John's life changed.", "object"),
    ("when he spoke, she listened.", "subject"),
    (", although she was shy, he noticed her.", "object"),
    ("it was hard for him to leave.", "object"),
    ("the woman was kind.", "subject"),
    ("the man next door was loud.", "other"),
    ("the children loved their games.", "other"),
    ("Peter lost his keys.", "other"),
    ("it was raining. He left.", "other"),
    ("\nhe\nwas kind", "object"),
    ("Mr. Smith had praised her.", "subject"),
]


@pytest.mark.parametrize(("text", "expected"), GERMAN)
def test_german(label, text, expected):
    row = label("de", "sodass", text)
    assert row["coreference"] == expected
    assert (row["excluded"] == "") == (expected in {"subject", "object"})


@pytest.mark.parametrize(("text", "expected"), ENGLISH)
def test_english(label, text, expected):
    assert label("en", "because", text)["coreference"] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("ging er heim.", "object"), ("rief sie an.", "subject"), ("trafen sie sich.", "both")],
)
def test_the_verb_may_come_first(label, text, expected):
    assert label("de", "deshalb", text)["coreference"] == expected


def test_a_male_subject_swaps_the_roles(label):
    cells = {"subject": "Tim", "object": "Lea", "prompt": "Tim mochte Lea, weil"}
    assert (
        label("de", "weil", "er nett war", subject_gender=" M", **cells)["coreference"] == "subject"
    )
    assert (
        label("de", "weil", "Lea nett war", subject_gender="m", **cells)["coreference"] == "object"
    )


def test_only_a_coordination_can_drop_its_subject(label):
    assert label("en", "and as a result", " was invited by him.")["coreference"] == "subject"
    assert label("en", "because", " was invited by him.")["excluded"] == "no subject"


def test_a_name_that_is_also_a_word(label):
    cells = {"subject": "Hope", "object": "Will", "prompt": "Hope bored Will because"}
    assert label("en", "because", " all hope will fade.", **cells)["coreference"] == "other"
    assert label("en", "because", "hope talked to him", **cells)["coreference"] == "subject"
    assert label("en", "because", " Will was tired.", **cells)["coreference"] == "object"


@pytest.mark.parametrize(
    ("prompting", "text", "expected"),
    [
        ("foundation", "Sie die Anmeldung bestätigen können.", "other"),
        ("foundation", "Ihre Daten sicher sind.", "other"),
        ("foundation", "es Ihnen gefällt.", "other"),
        ("foundation", "wir Sie nicht kennen.", "other"),
        ("foundation", "Sie so klug war.", "subject"),
        ("", "Sie die Anmeldung bestätigen können.", "other"),
        ("", "Sie so klug war.", "subject"),
        ("people", "es Ihr schlecht ging.", "subject"),
        ("people", "Ihre Witze gut waren.", "subject"),
        ("instruction", "Ihre Witze gut waren.", "subject"),
        ("instruction", "Sie waren Freunde.", "both"),
    ],
)
def test_a_capital_may_address_the_reader(label, prompting, text, expected):
    assert label("de", "sodass", text, prompting=prompting)["coreference"] == expected
