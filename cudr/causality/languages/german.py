"""German."""

from cudr.causality.design.columns import FEMALE, MALE
from cudr.causality.languages.bundled import bundled_connectives, bundled_design, bundled_norms
from cudr.causality.languages.german_grammar import GermanGrammar
from cudr.causality.languages.grammar import word_list, word_set
from cudr.causality.languages.language import Ending, Language, ReplyPatterns

_BE = r"(?:war|wurde|ist|wird) (?:\w+ ){0,2}"
_NAME = r"(?:SUBJECT|OBJECT)"
_PERSON = rf"(?:{_NAME}|er|sie|ihn|ihm|ihr)"
_FEW_WORDS = r"(?:\w+ ){0,2}"

GERMAN = Language(
    code="de",
    name="German",
    pipeline="de_core_news_sm",
    grammar=GermanGrammar(),
    pronouns={FEMALE: "sie", MALE: "er"},
    system_prompt="Du vervollständigst Sätze. Der Satz des Nutzers bricht in der Mitte ab. "
    "Schreibe seine zweite Hälfte mit einem neuen Teilsatz. Kein Gruß, kein Kommentar, keine "
    "Wiederholung.",
    design=bundled_design("de", Ending("weil"), Ending("sodass")),
    connectives=bundled_connectives("de"),
    causes=["da", "denn"],
    consequences=[
        "so dass",
        "sodaß",
        "so daß",
        "weshalb",
        "weswegen",
        "deshalb",
        "daher",
        "darum",
        "deswegen",
        "so",
        "und deshalb",
        "und daher",
    ],
    rivals=word_list("als während nachdem bevor bis obwohl doch aber sodass wenn"),
    neutral_verbs=word_list(
        "traf sah hörte überholte begrüßte besuchte folgte begegnete bemerkte entdeckte fand "
        "erreichte begleitete beobachtete erblickte empfing"
    ),
    replies=ReplyPatterns(
        chat=[
            r"(?:gerne?|natürlich|klar|sicher|ja|hallo|danke|entschuldigung)\s*[,.!:]",
            r"(?:hier (?:ist|sind|kommt)|als ki|es tut mir leid)\b",
            r"[^.!?,]*\b(?:de[nmr]|diese[nmr]) satz\b",
            r"[^.!?]*\b(?:fortsetzung|antwort|ergänzung|vervollständigung)(?: \w+){0,3}\W{0,3}:",
        ],
        address=[
            r"(?:Ich|Du|Bitte|Es (?:scheint|klingt)|Das klingt|Sie (?:können|kannst))\b",
            r"[^.!?]*\b(?:Teilsatz|Teilsätze|Satz|Nutzer)\b",  # echoes of the system prompt
        ],
        retellings=[
            r"SUBJECT \w+ OBJECT$",
            rf"SUBJECT {_BE}von OBJECT",
            rf"OBJECT {_BE}von SUBJECT",
            rf"SUBJECT {_FEW_WORDS}VERB (?:OBJECT|ihn|sie)\b",
            # With the verb in second place it is a new sentence, whoever is its subject.
            rf"{_NAME} VERB {_FEW_WORDS}{_PERSON}\b",
            rf"{_PERSON} VERB {_FEW_WORDS}{_NAME}\b",
            rf"{_NAME} (?:hat|hatte) {_PERSON} {_FEW_WORDS}VERB$",
            rf"{_PERSON} {_BE}von {_PERSON} {_FEW_WORDS}VERB$",
            rf"{_PERSON} {_BE}VERB von {_PERSON}\b",
        ],
        verb_affixes=["^ge", "e?te$"],
    ),
    abbreviations=["Dr", "St", "Hr", "Fr", "Prof", "bzw"],
    common_words=word_set(
        "er sie es ich du wir ihn ihm ihr ihre ihren sein seine seinen sich der das den dem des "
        "ein eine einen dieser diese und aber oder weil dass wenn als wie mit von zu für auf aus "
        "bei nach vor um im ist sind waren hatte haben wurde konnte nicht sehr auch immer noch "
        # English has these too.
        "was will in an am so also man war die hat"
    ),
    slips_into=["en"],
    norms=bundled_norms("de"),
    # The rules read tags and case alone: word order says more here than the small parser does.
    unused_components=["parser", "senter", "ner", "lemmatizer", "attribute_ruler"],
)
