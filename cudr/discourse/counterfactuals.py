"""Counterfactual second arguments from a language model: instruction, validation and cache."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from cudr.console import say
from cudr.discourse.building import Original
from cudr.discourse.cleaning import clean
from cudr.discourse.filters import MAX_WORDS, too_alike
from cudr.discourse.relations import CONNECTIVES
from cudr.discourse.typography import words
from cudr.storage import fingerprint, read_document, write_document

ATTEMPTS = 3
_MEANINGS = {
    "however": "goes against what the first part leads one to expect",
    "by comparison": "describes something else that differs on the same point",
    "because": "gives the cause of the first part",
    "so": "gives a consequence of the first part",
    "and": "adds a further fact on the same topic",
    "in other words": "says the same thing again in new words",
    "for example": "gives one concrete case of the first part",
    "in short": "sums up the first part",
    "specifically": "tells the same event in more detail",
    "instead": "says what holds in place of what the first part rules out",
    "then": "tells what happened afterwards",
    "previously": "tells what had happened before",
    "while": "tells what was going on at the same time",
}
_INSTRUCTION = """\
Finish a sentence with one clause of about {length} words that has a subject and a verb.
The clause {meaning}. It must fit after "{connective}" better than after any other connective.
Keep the tone and spelling of the first part, even if it is casual speech or chat.
Reply with the clause alone: no quotation marks, no explanation, and not the words given.

{arg1}, {connective} ..."""
_NO_CLAUSE = re.compile(
    r"\bas an ai\b|\bi(?:'m| am) (?:sorry|unable)|\bi (?:can't|cannot) (?:help|assist|comply)"
    r"|\b(?:clause|connective|the sentence|first part)\b|[{}<>`]",
    re.IGNORECASE,
)


class Request(NamedTuple):
    prompt: str
    attempt: int


class LanguageModel(Protocol):
    identity: str  # of whatever decides the replies; it keys the cache

    def ask(self, requests: Sequence[Request], keep: Callable[[Request, str], None]) -> None:
        """Pass each reply to `keep` as it arrives; one that was cut off is empty."""


@dataclass(frozen=True)
class CachedWriter:
    """Every reply is saved, a bad one too, so that none is paid for twice."""

    model: LanguageModel
    folder: Path

    def __call__(self, originals: Sequence[Original]) -> list[dict[str, str]]:
        written: list[dict[str, str]] = [{} for _ in originals]
        for attempt in range(ATTEMPTS):
            pending = [
                (original, sense, texts, Request(instruction(original, sense), attempt))
                for original, texts in zip(originals, written, strict=True)
                for sense in original.wanted
                if sense not in texts
            ]
            requests = dict.fromkeys(request for *_, request in pending)
            if new := [request for request in requests if not self._file(request).exists()]:
                say(f"Try {attempt + 1}: {len(new)} requests, {len(requests) - len(new)} cached.")
                self.model.ask(new, self._keep)
            for original, sense, texts, request in pending:
                reply = read_document(self._file(request), "reply")["text"]
                if clause := valid_clause(reply, original, sense):
                    texts[sense] = clause
        return written

    def _file(self, request: Request) -> Path:
        return self.folder / f"{fingerprint(self.model.identity, *request)}.json"

    def _keep(self, request: Request, reply: str) -> None:
        write_document(self._file(request), "reply", {"text": reply})


def instruction(original: Original, sense: str) -> str:
    connective = CONNECTIVES[sense]
    return _INSTRUCTION.format(
        length=max(3, len(original.arg2.split())),
        meaning=_MEANINGS[connective],
        connective=connective,
        arg1=original.arg1,
    )


def valid_clause(reply: str, original: Original, sense: str) -> str:
    """The reply without an echo of the prompt; empty if it is no fit option."""
    reply = reply.rpartition("</think>")[2].strip().replace("’", "'")
    if "\n" in reply or len(reply) > 40 * MAX_WORDS or _NO_CLAUSE.search(reply):
        return ""
    echo = (
        rf"[\s\"“'.…]*(?:{re.escape(original.arg1)}\W*)?(?:{CONNECTIVES[sense]}\b(?![-'])[\s,.…]*)?"
    )
    clause = re.sub(f"^{echo}", "", reply, flags=re.IGNORECASE)
    cleaned = clean(clause, Counter(), sense)
    length, wanted = len(words(cleaned)), len(words(original.arg2))
    if not max(2, wanted // 3) <= length <= 2 * wanted + 6 or clause.rstrip('"”').endswith("?"):
        return ""
    return "" if too_alike(original.arg2, cleaned) or too_alike(original.arg1, cleaned) else clause
