"""From a raw continuation to the words that go on with the prompt's sentence."""

import re
from typing import NamedTuple

from cudr.causality.design.columns import plain_words

EMPTY = "empty"
REPEATS = "only repeats the prompt"
REWORDS = "rewords the prompt"
CHAT = "chat"

# Far more than a first sentence needs, and a bound on the work for one row.
MAX_CHARACTERS = 1000

_ELLIPSIS = r"(?:\.\s?\.[\s.]*|…)"
_OPENING = re.compile(rf"(?:{_ELLIPSIS}|[^\w.!?]|_)*")
_SENTENCE_END = re.compile(
    r"(?<!\bMr)(?<!\bMs)(?<!\bMrs)(?<!\bDr)(?<!\bSt)(?<!\b\w)(?<!\b\d\d)(?<!\.)\.(?![\w.])"
    r"|[!?]|\n\s*\n"
)
_CHAT = re.compile(
    r"(?:sure|certainly|of course|okay|ok|yes|hello|hi|hey|sorry|thanks|thank you"
    r"|gerne?|natürlich|klar|sicher|ja|hallo|danke|entschuldigung)\s*[,.!:]"
    r"|(?:here(?:'s| is| are)|hier (?:ist|sind|kommt)|as an ai|als ki|es tut mir leid)\b"
    r"|[^.!?,]*\b(?:(?:the|this|your) sentence|(?:de[nmr]|diese[nmr]) satz)\b"
    r"|[^.!?]*\b(?:continuation|completion|answer|fortsetzung|antwort)\W{0,3}:",
    re.IGNORECASE,
)
# A model that was told to continue a story about two others speaks of itself or to its user.
_ADDRESS = re.compile(
    r"(?:I|You|Please|What|How|Could you|Can you|It (?:seems|sounds|looks)|That's|That sounds"
    r"|Ich|Du|Bitte|Es (?:scheint|klingt)|Das klingt)\b"
)
_PASSIVE = r"(?:was|is|felt|got|seemed|war|wurde|ist) (?:\w+ ){{0,2}}(?:by|of|with|von) {}s?\b"


class Prompt(NamedTuple):
    text: str
    connective: str  # plain words; empty after a bare comma
    subject: str
    object: str
    prompting: str  # "foundation", "instruction", "people", or empty when unknown


def first_sentence(prompt: Prompt, continuation: str) -> tuple[str, str]:
    """What completes the prompt's sentence, or else no text and the reason why."""
    text = _trim(continuation.lstrip()[: len(prompt.text) + MAX_CHARACTERS].replace("’", "'"))
    repeated = False
    if prompt.prompting != "foundation":
        while length := _repetition(prompt, text):
            text, repeated = _trim(text[length:]), True
        if not repeated and _is_chat(prompt, text):
            return "", CHAT
    end = _SENTENCE_END.search(text)
    sentence = " ".join(text[: end.end() if end else None].split())
    if not any(map(str.isalpha, sentence)):
        return "", REPEATS if repeated else EMPTY
    if prompt.prompting != "foundation" and not repeated and _is_rewording(prompt, sentence):
        return "", REWORDS
    return sentence, ""


def _trim(text: str) -> str:
    """Without the spaces, commas, quotation marks, ellipses and markup in front."""
    return _OPENING.sub("", text, count=1)


def _repetition(prompt: Prompt, text: str) -> int:
    """The length of an opening that repeats the prompt, or its end with the connective."""
    wanted = plain_words(prompt.text).split()
    found = list(re.finditer(r"[^\W_]+", text))[: len(wanted)]
    words = [word[0].lower() for word in found]
    shortest = len(prompt.connective.split()) or len(wanted)
    for count in range(len(found), max(shortest, 1) - 1, -1):
        end = found[count - 1].end()
        if words[:count] == wanted[-count:] and not text.startswith("'s", end):
            return end
    return 0


def _is_chat(prompt: Prompt, text: str) -> bool:
    if prompt.prompting == "instruction":
        return bool(_CHAT.match(text) or _ADDRESS.match(text))
    return text[:1].isupper() and bool(_CHAT.match(text))


def _is_rewording(prompt: Prompt, sentence: str) -> bool:
    """Whether the sentence tells the prompt's event again instead of going on from it."""
    subject, object_ = plain_words(prompt.subject), plain_words(prompt.object)
    whole = plain_words(sentence)
    verb = plain_words(prompt.text).partition(subject)[2].partition(object_)[0].split()
    if not verb or not sentence[0].isupper():
        return False
    if whole.startswith(f"{subject} {' '.join(verb)} {object_}"):
        return True
    if prompt.prompting != "instruction":
        return False

    before, connective, _ = f"{whole} ".partition(f" {prompt.connective} ")
    names = [name for name in (subject, object_) if re.search(rf"\b{name}s?\b", before)]
    stem = re.sub(r"(?<=\w{3})(?:ied|ed|ete|te)$", "", max(verb, key=len))
    has_verb = re.search(rf"\b(?:ge)?{stem}", before) is not None
    if connective and (has_verb or len(names) == 2):
        return True
    opening = plain_words(re.split(r",(?! who\b)", sentence)[0]).removeprefix("and ")
    retellings = (
        rf"{subject} \w+ {object_}$",
        f"{subject} {_PASSIVE.format(object_)}",
        f"{object_} {_PASSIVE.format(subject)}",
        rf"{object_} (?:who )?(?:was|is|war|wurde|ist) (?:\w+ )?(?:ge)?{stem}\w* by\b",
        rf"{subject} (?:\w+ ){{0,2}}(?:ge)?{stem}\w* (?:{object_}|him|her|ihn|sie)\b",
    )
    return any(re.match(pattern, opening) for pattern in retellings)
