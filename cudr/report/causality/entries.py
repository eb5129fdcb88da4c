"""Who stands in a report on implicit causality, under which label and beside whom."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from cudr.causality.design.columns import (
    CAUSE,
    CONSEQUENCE,
    INSTRUCTION,
    OTHER,
    PEOPLE,
    VERB_TYPES,
    plain_words,
)
from cudr.causality.statistics.names import GENERIC_FOLDER, short_names

SHORT_TYPES = dict(zip(VERB_TYPES, ("SE", "ES"), strict=True))
ROLE_LABELS = {CAUSE: "cause", CONSEQUENCE: "consequence", "": "comma", OTHER: "other"}
_NAME_PIECE = re.compile(r"[^(), ][^(),]*(?<! )")  # of "model (prompting, file)"
_TUNING = re.compile(r"\b(instruct|chat|it|base|pt)\b")


@dataclass(frozen=True)
class Entry:
    """A model, a group of people or a set of norms, with its part of `statistics.json`."""

    label: str
    result: dict[str, Any]
    is_norm: bool = False  # a language's figures, without rows or fits of their own

    @property
    def is_human(self) -> bool:
        return bool(self.result["prompting"] == PEOPLE)

    @property
    def is_instructed(self) -> bool:
        if prompting := self.result["prompting"]:
            return bool(prompting == INSTRUCTION)
        return "instruct" in self.result["model"].lower()

    def has_figure(self, key: str) -> bool:
        """Whether any verb has this figure, such as "cause_bias"."""
        return any(verb.get(key) is not None for verb in self.result["verbs"])


def entries_of(documents: Sequence[dict[str, Any]]) -> list[Entry]:
    """People first, then each foundation model followed by its instruction twin."""
    norms = {
        norm["name"]: norm | {"language": code}
        for document in documents
        for code, norm in document["norms"].items()
    }
    models = [
        (shown, document["models"][name], number, document.get("run", ""))
        for number, document in enumerate(documents, 1)
        for name, shown in _without_absolute_paths(document["models"]).items()
    ]
    names = Counter([*norms, *(name for name, *_ in models)])
    in_run = Counter((name, run) for name, _, _, run in models)
    bare_names = Counter(_without_owner(name) for name in names)
    entries = []
    for name, result, number, run in models:
        label = _without_owner(name) if bare_names[_without_owner(name)] == 1 else name
        if names[name] > 1:
            label += f" ({run})" if run and in_run[name, run] == 1 else f" (run {number})"
        entries.append(Entry(label, result))
    ordered = [entry for pair in twins(entries) for entry in pair if entry]
    return [Entry(name, norm, is_norm=True) for name, norm in norms.items()] + ordered


def twins(entries: Sequence[Entry]) -> list[tuple[Entry | None, Entry | None]]:
    """People two by two, then (foundation, instruction) for each model that has either."""
    people = [entry for entry in entries if entry.is_human]
    families: dict[object, tuple[list[Entry], list[Entry]]] = defaultdict(lambda: ([], []))
    for entry in entries:
        if not entry.is_human:
            words = _TUNING.sub("", plain_words(_without_owner(entry.result["model"]))).split()
            foundation, instructed = families[entry.result["language"], *words]
            (instructed if entry.is_instructed else foundation).append(entry)
    groups = [(people[::2], people[1::2]), *families.values()]
    return [pair for group in groups for pair in zip_longest(*group)]


def _without_owner(name: str) -> str:
    """From "org/gpt2" its last part. A folder called "model" keeps what tells it from others."""
    return re.sub(rf"^[^ (]*/(?=[^ /])(?!{GENERIC_FOLDER}(?: |/?$))", "", name)


def _without_absolute_paths(names: Collection[str]) -> dict[str, str]:
    """Statistics that release 0.2.0 saved may name a model's folder or a file in full."""
    short = short_names(piece for name in names for piece in _NAME_PIECE.findall(name))
    return {name: _NAME_PIECE.sub(lambda piece: short[piece.group()], name) for name in names}
