"""Prompts that end in a full stop or a pronoun, and names of one gender."""

import pytest

from cudr.causality.annotation import annotate


def labels(rows):
    return [(row["coreference"], row["relation"], row["excluded"]) for row in rows]


def test_after_a_full_stop_or_the_bare_name(fixtures):
    assert labels(annotate(fixtures / "design/full-stop.csv", "en")) == [
        ("object", "", ""),
        ("subject", "", ""),
        ("object", "explanation", ""),
        ("object", "explanation", ""),
        ("", "explanation", ""),
        ("", "explanation", ""),
        ("object", "explanation", ""),
        ("object", "temporal", ""),
        ("", "", "goes on with the name"),
    ]


def test_names_of_one_gender_and_a_given_pronoun(fixtures):
    rows = [
        r
        for n in ("same-gender", "pronoun-prompt")
        for r in annotate(fixtures / f"design/{n}.csv", "en")
    ]
    assert labels(rows) == [("object", "", ""), ("subject", "", ""), ("object", "", "")]


@pytest.mark.parametrize(
    ("continuation", "prompting", "expected"),
    [
        ("Sie sang den ganzen Tag.", "foundation", ("subject", "", "")),
        ("Sie sang den ganzen Tag.", "people", ("subject", "", "")),
        ("Ihre Witze waren gut.", "foundation", ("subject", "", "")),
        ("Sie heirateten bald.", "foundation", ("both", "", "refers to both")),
        ("Deshalb rief er sie an.", "people", ("object", "consequence", "")),
        ("Denn sie waren Freunde.", "people", ("both", "explanation", "")),
        ("Das Wetter war schön.", "people", ("other", "", "refers to neither")),
    ],
)
def test_after_a_german_full_stop(label, continuation, prompting, expected):
    row = label("de", "", continuation, prompt="Lea faszinierte Tim.", prompting=prompting)
    assert labels([row]) == [expected]


@pytest.mark.parametrize(
    ("ending", "continuation", "coreference", "excluded"),
    [
        ("because", "he was kind.", "", "same gender"),
        ("because", "Max was kind.", "object", ""),
        ("because", "Bob's jokes were good.", "subject", ""),
        ("because", "she said so.", "other", "refers to neither"),
        ("because", "they were friends.", "both", "refers to both"),
        ("because", "he had helped Bob.", "object", ""),
        ("because", "he was kind and Bob knew it.", "", "same gender"),
        ("because he", "envied Max.", "subject", ""),
        ("because he", "was kind.", "", "same gender"),
    ],
)
def test_two_men(label, ending, continuation, coreference, excluded):
    men = {"subject": "Bob", "object": "Max", "subject_gender": "m", "object_gender": "m"}
    row = label("en", "because", continuation, prompt=f"Bob admired Max {ending}", **men)
    assert (row["coreference"], row["excluded"]) == (coreference, excluded)


def test_a_begun_reply_is_read_as_a_foundation_models(label):
    def excluded(**cells):
        return label("en", "because", " I liked him.", prompting="instruction", **cells)["excluded"]

    assert (excluded(), excluded(reply_begun="yes")) == ("chat", "")


@pytest.mark.parametrize(
    ("language", "connective", "text", "excluded"),
    [
        ("de", "sodass", " Tim faszinierte Lea.", "rewords the prompt"),
        ("de", "sodass", " Tim Lea heiratete.", ""),
        ("en", "because", " John was fascinated by Mary.", "rewords the prompt"),
        ("en", "because", " Mary loved John.", ""),
    ],
)
def test_a_begun_reply_that_tells_the_prompt_again(label, language, connective, text, excluded):
    row = label(language, connective, text, prompting="instruction", reply_begun="yes")
    assert row["excluded"] == excluded


def test_phrases_that_only_look_like_explanations(label):
    for text in ("by the river.", "after all these years.", "for many years."):
        assert label("en", "", text)["excluded"] == "phrase"
