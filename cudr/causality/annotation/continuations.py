"""From a raw continuation to the words that go on with the prompt's sentence.

1. What decoding leaves goes: special tokens, and the prompt where the text includes it.
2. A foundation model's text is then read as it is. From other text, repetitions of the prompt are
   stripped, and chat and rewordings are excluded. A reply that was begun with the prompt is read as
   a foundation model's, unless it rewords the prompt with its very verb.
3. The first sentence is kept, unless it is in another language.
"""

import re
from collections.abc import Iterable
from functools import cache
from itertools import islice
from typing import NamedTuple

from cudr.causality.design.columns import FOUNDATION, INSTRUCTION, plain_words
from cudr.causality.languages import Language, get_language

EMPTY = "empty"
REPEATS = "only repeats the prompt"
REWORDS = "rewords the prompt"
CHAT = "chat"
ANOTHER_LANGUAGE = "another language"

# Far more than a first sentence needs, and a bound on the work for one row.
MAX_CHARACTERS = 1000
_SHORTEST_STEM = 3

_WORD = re.compile(r"[^\W_]+")
_SPECIAL_TOKEN = r"(?:<\|\w+\|>|</?s>|<(?:pad|bos|eos|end_of_turn)>)"
_LEADING_SPECIAL_TOKENS = re.compile(rf"(?:\s*{_SPECIAL_TOKEN})+\s*")
_FROM_SPECIAL_TOKEN = re.compile(rf"{_SPECIAL_TOKEN}.*", re.DOTALL)
_ELLIPSIS = r"(?:\.\s?\.[\s.]*|…)"
_OPENING_MARKS = re.compile(rf"(?:{_ELLIPSIS}|[^\w.!?]|_)*")
_OPENING_ELLIPSIS = re.compile(rf"\W*?{_ELLIPSIS}")
_CLOSING_QUOTE = re.compile(rf"\s*{_ELLIPSIS}?[\"“”«»]")


class Prompt(NamedTuple):
    text: str
    connective: str  # plain words; empty after a bare comma
    subject: str
    object: str
    prompting: str  # FOUNDATION, INSTRUCTION, PEOPLE, or empty when unknown
    reply_begun: bool = False


class _Patterns(NamedTuple):
    """Those of a language and of the languages that it slips into, compiled."""

    chat: re.Pattern[str]
    address: re.Pattern[str]
    retelling: re.Pattern[str]
    verb_affix: re.Pattern[str]
    sentence_end: re.Pattern[str]
    own_words: frozenset[str]
    foreign_words: frozenset[str]


def first_sentence(prompt: Prompt, continuation: str, language: Language) -> tuple[str, str]:
    """What completes the prompt's sentence, or else no text and the reason why."""
    patterns = _patterns(language)
    raw = _as_written(prompt, continuation)
    text = _trim(raw)
    repeated = False
    if prompt.prompting != FOUNDATION:
        if prompt.prompting == INSTRUCTION and _restarts_at_name(prompt, raw):
            return "", REWORDS
        text = _without_lead_in(prompt, text, patterns)
        while length := _repetition(prompt, text):
            text, repeated = _trim(text[length:]), True
        if not repeated and _is_chat(prompt, text, patterns):
            return "", CHAT
    end = patterns.sentence_end.search(text)
    sentence = " ".join(text[: end.end() if end else None].split())
    if not any(map(str.isalpha, sentence)):
        return "", REPEATS if repeated else EMPTY
    if prompt.prompting != FOUNDATION and not repeated and _rewords(prompt, sentence, patterns):
        return "", REWORDS
    if prompt.reply_begun and _rewords(prompt, sentence, patterns):
        return "", REWORDS
    if _is_foreign(sentence, patterns):
        return "", ANOTHER_LANGUAGE
    return sentence, ""


@cache
def _patterns(language: Language) -> _Patterns:
    neighbours = [get_language(code) for code in language.slips_into]
    languages = [language, *neighbours]

    def any_of(patterns: Iterable[str], flags: int = 0) -> re.Pattern[str]:
        return re.compile("|".join(patterns) or "(?!)", flags)

    # A full stop ends no sentence behind an initial, a short number or an abbreviation.
    not_behind = [r"\w", r"\d\d", *(re.escape(a) for each in languages for a in each.abbreviations)]
    full_stop = r"\.(?<!\.\.)(?![\w.])" + "".join(rf"(?<!\b{word}\.)" for word in not_behind)
    own = frozenset(language.common_words)
    others = frozenset(word for each in neighbours for word in each.common_words)
    return _Patterns(
        chat=any_of((p for each in languages for p in each.replies.chat), re.IGNORECASE),
        address=any_of(p for each in languages for p in each.replies.address),
        retelling=any_of(language.replies.retellings),
        verb_affix=any_of(language.replies.verb_affixes),
        sentence_end=any_of([full_stop, "[!?]", r"\n\s*\n"]),
        own_words=own - others,
        foreign_words=others - own,
    )


def _as_written(prompt: Prompt, continuation: str) -> str:
    """The text that the writer added, within the limit of length."""
    text = continuation
    if opening := _LEADING_SPECIAL_TOKENS.match(text):
        # Before the prompt such a token starts the text. Anywhere else it ends it.
        rest = text[opening.end() :]
        text = rest if rest.startswith(prompt.text.strip()) else text
    # A foundation model that repeats the prompt begins with a space. This is the prompt itself.
    if prompt.prompting == FOUNDATION and text[:1] == prompt.text[:1]:
        text = text[_whole_repetition(prompt, text) :]
    text = text.lstrip()[: len(prompt.text) + MAX_CHARACTERS]
    return _FROM_SPECIAL_TOKEN.sub("", text).replace("’", "'")


def _trim(text: str) -> str:
    """Without the spaces, commas, quotation marks, ellipses and markup in front."""
    return _OPENING_MARKS.sub("", text, count=1)


def _repetition(prompt: Prompt, text: str) -> int:
    """The length of an opening that repeats the prompt, or its end with the connective."""
    wanted = plain_words(prompt.text).split()
    return _repeated_end(wanted, text, shortest=len(prompt.connective.split()) or len(wanted))


def _whole_repetition(prompt: Prompt, text: str) -> int:
    wanted = plain_words(prompt.text).split()
    return _repeated_end(wanted, text, shortest=len(wanted))


def _repeated_end(wanted: list[str], text: str, shortest: int) -> int:
    """The length of the longest opening of `text` whose words are the last ones of `wanted`."""
    found = list(islice(_WORD.finditer(text), len(wanted)))
    words = [word.group().lower() for word in found]
    for count in range(len(found), max(shortest, 1) - 1, -1):
        end = found[count - 1].end()
        if words[:count] == wanted[-count:] and not text.startswith(("'s", "’s"), end):
            return end
    return 0


def _restarts_at_name(prompt: Prompt, raw: str) -> bool:
    """True of "Tim, weil sie…": the name opens a sentence of its own, unlike in "…Tim, weil"."""
    name, comma, rest = raw.partition(",")
    is_name = plain_words(name) in (plain_words(prompt.subject), plain_words(prompt.object))
    if not (comma and is_name and prompt.connective) or _OPENING_ELLIPSIS.match(raw):
        return False
    return f"{plain_words(rest)} ".startswith(f"{prompt.connective} ")


def _without_lead_in(prompt: Prompt, text: str, patterns: _Patterns) -> str:
    """From "The answer is: Mary bored John because she…", the sentence that is presented."""
    lead_in, colon, rest = text.partition(":")
    if not colon or _repetition(prompt, text):
        return text
    # People, and models of an unknown kind, may have written a continuation before the colon.
    if prompt.prompting != INSTRUCTION and not _is_chat(prompt, lead_in + colon, patterns):
        return text
    rest = _trim(rest)
    length = _whole_repetition(prompt, rest)
    only_quotes_prompt = _CLOSING_QUOTE.match(rest, length)
    return rest if length and not only_quotes_prompt else text


def _is_chat(prompt: Prompt, text: str, patterns: _Patterns) -> bool:
    if prompt.prompting == INSTRUCTION:
        return bool(patterns.chat.match(text) or patterns.address.match(text))
    return text[:1].isupper() and bool(patterns.chat.match(text))


def _rewords(prompt: Prompt, sentence: str, patterns: _Patterns) -> bool:
    """Whether the sentence tells the prompt's event again instead of going on from it."""
    if not sentence[0].isupper():
        return False
    subject, object_ = plain_words(prompt.subject), plain_words(prompt.object)
    between_names = re.search(rf".*\b{subject} (.+?) {object_}\b", plain_words(prompt.text))
    if not between_names:
        return False
    verb = between_names.group(1)
    if plain_words(sentence).startswith(f"{subject} {verb} {object_}"):
        return True
    if prompt.prompting != INSTRUCTION and not prompt.reply_begun:
        return False

    stem = _stem(max(verb.split(), key=len), patterns)
    longer_first = sorted((subject, object_), key=len, reverse=True)
    names = re.compile(rf"\b({'|'.join(longer_first)})s?\b")

    def is_verb(word: str) -> bool:
        return word.startswith(stem) or _stem(word, patterns).startswith(stem)

    def marked(text: str) -> str:
        """In plain words, with SUBJECT, OBJECT and VERB as the language's patterns expect them."""
        text = plain_words(text)
        text = names.sub(lambda name: "SUBJECT" if name.group(1) == subject else "OBJECT", text)
        return " ".join("VERB" if is_verb(word) else word for word in text.split())

    if prompt.reply_begun and "VERB" not in marked(sentence):
        return False
    before, connective, _ = f"{marked(sentence)} ".partition(f" {prompt.connective} ")
    if connective and ("VERB" in before or ("SUBJECT" in before and "OBJECT" in before)):
        return True
    first_clause, *_ = sentence.split(",")
    return any(patterns.retelling.match(marked(text)) for text in (first_clause, sentence))


def _stem(word: str, patterns: _Patterns) -> str:
    stem = patterns.verb_affix.sub("", word)
    return stem if len(stem) >= _SHORTEST_STEM else word


def _is_foreign(sentence: str, patterns: _Patterns) -> bool:
    """Whether another language has more of its common words. Names and titles do not count."""
    words = _WORD.findall(sentence[0].lower() + sentence[1:])
    foreign = sum(word in patterns.foreign_words for word in words)
    if not foreign or words[0] in patterns.own_words:
        return False
    return foreign > sum(word in patterns.own_words for word in words)
