"""Counterfactual second arguments from a language model: instruction, validation and cache."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from cudr.console import say
from cudr.discourse.build.cleaning import clean
from cudr.discourse.build.filters import MAX_WORDS, too_alike
from cudr.discourse.build.records import Original
from cudr.discourse.build.typography import words
from cudr.discourse.relations import CONNECTIVES
from cudr.errors import InputError
from cudr.files.storage import fingerprint, read_document, write_document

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
# One for each try: a model that does not sample would repeat a bad reply to the same prompt.
_REMINDERS = (
    "",
    "\n\nWrite only the words that take the place of the dots, on one line.",
    "\n\nWhich new, short statement belongs in place of the dots? Give just that statement.",
)
_MAX_REPLY_CHARACTERS = 40 * MAX_WORDS
_NO_CLAUSE = re.compile(
    r"\bas an ai\b|\bi(?:'m| am) (?:sorry|unable)|\bi (?:can't|cannot) (?:help|assist|comply)"
    r"|\b(?:clause|connective|the sentence|first part)\b|[{}<>`]",
    re.IGNORECASE,
)


class LanguageModel(Protocol):
    identity: str  # of whatever decides the replies; it keys the cache

    def ask(self, prompts: Sequence[str], keep: Callable[[str, str], None]) -> None:
        """Call `keep(prompt, reply)` as each reply arrives.

        A reply that was refused or cut off is empty. One that a fault broke off is left out.
        """


@dataclass(frozen=True)
class CachedWriter:
    """Every reply is saved, a bad one too, so that none is paid for twice."""

    model: LanguageModel
    folder: Path

    def __call__(self, originals: Sequence[Original]) -> list[dict[str, str]]:
        """For each original, its counterfactuals by sense. A sense with no fit reply is missing."""
        written: list[dict[str, str]] = [{} for _ in originals]
        for reminder in _REMINDERS:
            pending = [
                (original, sense, texts, instruction(original, sense) + reminder)
                for original, texts in zip(originals, written, strict=True)
                for sense in original.wanted
                if sense not in texts
            ]
            prompts = dict.fromkeys(prompt for *_, prompt in pending)
            if new := [prompt for prompt in prompts if self._cached(prompt) is None]:
                say(f"{len(new)} requests to make; {len(prompts) - len(new)} are cached.")
                self.model.ask(new, self._keep)
            for original, sense, texts, prompt in pending:
                if clause := valid_clause(self._cached(prompt) or "", original, sense):
                    texts[sense] = clause
        return written

    def _file(self, prompt: str) -> Path:
        return self.folder / f"{fingerprint(self.model.identity, prompt)}.json"

    def _cached(self, prompt: str) -> str | None:
        """The saved reply, or None where it has to be asked for."""
        try:
            saved = read_document(self._file(prompt), "reply")
        except InputError:
            return None
        # 0.2.0 also saved as empty the replies that it could not read, and marked none as final.
        return str(saved["text"]) if saved["text"] or saved.get("final") else None

    def _keep(self, prompt: str, reply: str) -> None:
        write_document(self._file(prompt), "reply", {"text": reply, "final": True})


def instruction(original: Original, sense: str) -> str:
    """The prompt that asks for a second argument in another `sense`."""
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
    if "\n" in reply or len(reply) > _MAX_REPLY_CHARACTERS or _NO_CLAUSE.search(reply):
        return ""
    opening_marks = r"[\s\"“'.…]*"
    first_argument = rf"{re.escape(original.arg1)}\W*"
    connective = rf"{CONNECTIVES[sense]}\b(?![-'])[\s,.…]*"
    echo = f"^{opening_marks}(?:{first_argument})?(?:{connective})?"
    clause = re.sub(echo, "", reply, flags=re.IGNORECASE)

    cleaned = clean(clause, Counter(), sense)
    length, original_length = len(words(cleaned)), len(words(original.arg2))
    length_fits = max(2, original_length // 3) <= length <= 2 * original_length + 6
    is_question = clause.rstrip('"”').endswith("?")
    repeats_original = too_alike(original.arg2, cleaned) or too_alike(original.arg1, cleaned)
    return clause if length_fits and not is_question and not repeats_original else ""
