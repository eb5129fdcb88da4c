"""English."""

from cudr.causality.design.columns import FEMALE, MALE
from cudr.causality.languages.bundled import bundled_connectives, bundled_design, bundled_norms
from cudr.causality.languages.english_grammar import EnglishGrammar
from cudr.causality.languages.grammar import word_list, word_set
from cudr.causality.languages.language import Ending, Language, ReplyPatterns

_BE = r"(?:was|is|felt|got|seemed) (?:\w+ ){0,2}"

ENGLISH = Language(
    code="en",
    name="English",
    pipeline="en_core_web_sm",
    grammar=EnglishGrammar(),
    pronouns={FEMALE: "she", MALE: "he"},
    system_prompt="You are a sentence completion tool. The user's sentence is cut off in the "
    "middle. Write its second half, adding a new clause. No greeting, comment or repetition.",
    # Told to complete a sentence that it has begun to repeat, a small model copies it once more.
    begun_system_prompt="You are a storyteller. Continue the user's story.",
    # Not "and so", which a model can go on with "did the others".
    design=bundled_design("en", Ending("because", comma=False), Ending("and as a result")),
    connectives=bundled_connectives("en"),
    causes=["since"],
    consequences=[
        "so",
        "and so",
        "so that",
        "as a result",
        "therefore",
        "and therefore",
        "thus",
        "and thus",
        "consequently",
        "and consequently",
        "which is why",
    ],
    causes_take_comma=False,
    rivals=word_list("when while after before until although though but so if"),
    neutral_verbs=word_list(
        "met saw heard passed greeted visited followed joined noticed spotted found reached "
        "accompanied watched approached faced"
    ),
    replies=ReplyPatterns(
        chat=[
            r"(?:sure|certainly|of course|okay|ok|yes)\s*[,.!:]",
            r"(?:hello|hi|hey|sorry|thanks|thank you)\s*[,.!:]",
            r"(?:here(?:'s| is| are)|as an ai)\b",
            r"[^.!?,]*\b(?:the|this|your) sentence\b",
            r"[^.!?]*\b(?:continuation|completion|answer)(?: \w+){0,3}\W{0,3}:",
        ],
        address=[
            r"(?:I|You|Please|What|How|Could you|Can you)\b",
            r"(?:It (?:seems|sounds|looks)|That's|That sounds)\b",
        ],
        retellings=[
            r"(?:and )?SUBJECT \w+ OBJECT$",
            rf"(?:and )?SUBJECT {_BE}(?:by|of|with) OBJECT",
            rf"(?:and )?OBJECT {_BE}(?:by|of|with) SUBJECT",
            r"(?:and )?OBJECT (?:who )?(?:was|is) (?:\w+ )?VERB by\b",
            r"(?:and )?SUBJECT (?:\w+ ){0,2}VERB (?:OBJECT|him|her)\b",
        ],
        verb_affixes=["i?ed$"],
    ),
    abbreviations=["Mr", "Ms", "Mrs", "Dr", "St"],
    common_words=word_set(
        "he she they it we you his her him their them its our your my the a this that these those "
        "of to for with from by at on about into and but or because if when who which what how "
        "is are were has have had been be does did not would could should can very too no there "
        # German has these too.
        "was will in an am so also man war die hat"
    ),
    slips_into=["de"],
    norms=bundled_norms("en"),
)
