from collections import Counter, defaultdict
from xml.etree import ElementTree

import pytest

from cudr.causality.languages import get_language

GERMAN = [
    ("weil er klug war.", "weil", "explanation"),
    ("Weil er klug war", "weil", "explanation"),
    ("vor allem weil er klug war.", "weil", "explanation"),
    ("und zwar, weil sie sang.", "weil", "explanation"),
    ("da Lea so klug war.", "da", "explanation"),
    ("da sein Hund krank war", "da", "explanation"),
    ("indem sie sang.", "indem", "explanation"),
    ("dadurch, dass sie sang.", "dadurch dass", "explanation"),
    ("sie war nämlich klug.", "nämlich", "explanation"),
    ("so dass er blieb.", "sodass", "consequence"),
    ("sodaß er blieb.", "sodass", "consequence"),
    ("und deshalb blieb er.", "deshalb", "consequence"),
    ("und so kam es.", "so", "consequence"),
    ("obwohl sie schwieg.", "obwohl", "contrast"),
    ("auch wenn sie schwieg.", "auch wenn", "contrast"),
    ("aber nur, weil sie sang.", "aber", "contrast"),
    ("er sie aber nicht.", "aber", "contrast"),
    ("davon merkte sie jedoch nichts", "jedoch", "contrast"),
    ("als sie sang.", "als", "temporal"),
    ("als das Licht ausging.", "als", "temporal"),
    ("während die Musik spielte.", "während", "temporal"),
    ("und Tim achtete Lea.", "und", "other"),
    ("und als er kam, ging sie.", "und", "other"),
    ("und zwar sang sie.", "und", "other"),
    ("um ihn zu ärgern.", "um", "other"),
    ("damit er blieb.", "damit", "other"),
]
ENGLISH = [
    ("because he was bored.", "because", "explanation"),
    ("mainly because she sang.", "because", "explanation"),
    ("for she was wise.", "for", "explanation"),
    ("since the party was dull.", "since", "explanation"),
    ("so he stayed.", "so", "consequence"),
    ("and so he stayed.", "so", "consequence"),
    ("and, as a result, he stayed.", "as a result", "consequence"),
    ("even though she was shy.", "even though", "contrast"),
    ("he, however, left.", "however", "contrast"),
    ("when she sang.", "when", "temporal"),
    ("as the music played.", "as", "temporal"),
    ("after Mary had left.", "after", "temporal"),
    ("and he left.", "and", "other"),
]
WITHOUT = [
    ("de", "die gut singen konnte.", "relative clause"),
    ("de", "der aber nichts merkte.", "relative clause"),
    ("de", "mit dem sie wohnte.", "relative clause"),
    ("de", "er war ganz begeistert.", "main clause"),
    ("de", "die Geschichte war spannend.", "main clause"),
    ("de", "da war er sich sicher.", "main clause"),
    ("de", "damit hatte er nicht gerechnet.", "main clause"),
    ("de", "er war doch so müde.", "main clause"),
    ("de", "dass er blieb.", "complement clause"),
    ("de", "damit, dass sie sang.", "complement clause"),
    ("de", "wie ruhig sie trotzdem blieb.", "complement clause"),
    ("de", "wie schön die Welt war.", "complement clause"),
    ("de", "warum sie ihn", "complement clause"),
    ("de", "wo sie auch war.", "relative clause"),
    ("de", "wie immer war er begeistert.", "main clause"),
    ("de", "wie ein Zauberer.", "phrase"),
    ("de", "als Sängerin.", "phrase"),
    ("de", "während des Essens.", "phrase"),
    ("de", "mit ihrer netten aber lauten Art.", "phrase"),
    ("de", "und Simon.", "phrase"),
    ("en", "who was bored, but stayed.", "relative clause"),
    ("en", "he was bored.", "main clause"),
    ("en", "how calm she stayed.", "complement clause"),
    ("en", "as a friend.", "phrase"),
    ("en", "for many years.", "phrase"),
    ("en", "after the party.", "phrase"),
    ("en", "so much.", "phrase"),
]


@pytest.mark.parametrize(
    ("language", "text", "connective", "relation"),
    [("de", *case) for case in GERMAN] + [("en", *case) for case in ENGLISH],
)
def test_connective_and_relation(label, language, text, connective, relation):
    row = label(language, "", text)
    assert (row["connective_found"], row["relation"], row["excluded"]) == (connective, relation, "")


@pytest.mark.parametrize(("language", "text", "reason"), WITHOUT)
def test_without_a_connective(label, language, text, reason):
    row = label(language, "", text)
    assert (row["connective_found"], row["relation"], row["excluded"]) == ("", "", reason)


def test_the_broad_coding_differs_for_these_alone():
    entries = [*get_language("de").connectives, *get_language("en").connectives]
    differing = {entry.words for entry in entries if entry.relation != entry.relation_broad}
    assert differing == {"als", "nachdem", "when", "as", "after"}


SENSES = {
    "Reason": "explanation",
    "Result": "consequence",
    "Comparison": "contrast",
    "Temporal": "temporal",
}
# Where we leave DiMLex's most frequent sense, and what it does not list. See docs/annotation.md.
DEPARTURES = {
    "de": {"indem", "dadurch dass", "damit", "dabei"},
    "en": {"while", "after all"},
}
UNLISTED = {"de": {"um", "ohne", "auch wenn", "so"}, "en": {"by", "which is why"}}


def dimlex_relations(path):
    relations = defaultdict(Counter)
    for entry in ElementTree.parse(path).getroot():
        word = " ".join(entry.get("word").replace(",", " ").split())
        for sense in entry.iter():
            if sense.tag.endswith("_relation"):
                ours = (SENSES[key] for key in SENSES if key in sense.get("sense"))
                count = int(sense.get("freq") or sense.get("pdtb_freq") or 0)
                relations[word][next(ours, "other")] += count
    return relations


@pytest.mark.parametrize(("language", "name"), [("de", "DimLex.xml"), ("en", "en_dimlex.xml")])
def test_relations_are_the_most_frequent_in_dimlex(outside, language, name):
    dimlex = dimlex_relations(outside / "dimlex" / name)
    ours = {entry.words: entry.relation for entry in get_language(language).connectives}
    assert set(ours) - set(dimlex) == UNLISTED[language]
    listed = set(ours) & set(dimlex)
    departures = {word for word in listed if dimlex[word].most_common(1)[0][0] != ours[word]}
    assert departures == DEPARTURES[language]
