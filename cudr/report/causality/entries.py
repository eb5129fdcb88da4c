"""Who stands in a report on implicit causality, under which label and beside whom."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import Any

from cudr.causality.design.columns import (
    CAUSE,
    CONSEQUENCE,
    NEXT_MENTION,
    OTHER,
    PEOPLE,
    VERB_TYPES,
)
from cudr.causality.design.endings import COMMA
from cudr.causality.languages import registered_languages
from cudr.causality.model_names import twin_name
from cudr.causality.statistics.effects import estimates, is_instructed
from cudr.causality.statistics.names import GENERIC_FOLDER, short_names
from cudr.causality.statistics.ratio_tests import Result
from cudr.causality.statistics.summaries import MEASURES, MENTION_ROLES

ROLE_LABELS = {
    CAUSE: "cause",
    CONSEQUENCE: "consequence",
    "": "comma",
    NEXT_MENTION: "another ending",
    OTHER: "other",
}
_SHORT_TYPES = dict(zip(VERB_TYPES, ("SE", "ES"), strict=True))
_NAME_PIECE = re.compile(r"[^(), ][^(),]*(?<! )")  # of "model (prompting, file)"
# What norms lack, and so do statistics that release 0.2.0 saved.
_DEFAULTS: Result = {
    "condition": "",
    "verb_types": list(VERB_TYPES),
    "participants": 0,
    "pooled": {},
    "next_mention": None,
    "factors": [],
    "control_verbs": [],
    "conditions": [],
    "people_correlations": {},
}


@dataclass
class Entry:
    """A model, a group of people or a set of norms, with its part of `statistics.json`."""

    label: str
    result: dict[str, Any]
    is_norm: bool = False  # people's figures, without rows or fits of their own
    compared_with: list[str] = field(default_factory=list)  # labels, as the user asked

    @property
    def is_human(self) -> bool:
        return bool(self.result["prompting"] == PEOPLE)

    @property
    def is_instructed(self) -> bool:
        return is_instructed(self.result)

    @property
    def has_paper_types(self) -> bool:
        return tuple(self.result["verb_types"]) == VERB_TYPES

    @property
    def ending(self) -> str | None:
        """That of Experiment 2, if its share of explanations can show the bias."""
        if not (experiment := self.result["experiment_2"]):
            return None
        ending: str = experiment.get("ending", COMMA)
        language = registered_languages().get(self.result["language"])
        misleads = experiment.get("comma_misleads", language and not language.causes_take_comma)
        return None if misleads else ending

    @property
    def measures(self) -> Sequence[str]:
        """The continuations' bias and the pronoun preference, as far as the entry has them."""
        return [m for m in MEASURES if any(self.has_figure(f"{r}_{m}") for r in MENTION_ROLES)]

    @cached_property
    def effects(self) -> dict[str, Result]:
        return self.result.get("effects") or estimates([(1, self.result)])

    def has_role(self, role: str) -> bool:
        return any(self.has_figure(f"{role}_{measure}") for measure in MEASURES)

    def has_figure(self, key: str) -> bool:
        """Whether any verb has this figure, such as "cause_bias"."""
        return any(verb.get(key) is not None for verb in self.result["verbs"])


def short_type(verb_type: str) -> str:
    return _SHORT_TYPES.get(verb_type, verb_type or "all verbs")


def only_role(experiment: Result) -> str | None:
    """That of a design with causes alone, or consequences alone."""
    roles: list[str] = [role for role, words in experiment["connectives"].items() if words]
    return roles[0] if len(roles) == 1 else None


def experiments(entries: Sequence[Entry], key: str) -> Iterator[tuple[Entry, Result]]:
    return ((entry, found) for entry in entries if (found := entry.result[key]))


def entries_of(documents: Sequence[dict[str, Any]]) -> list[Entry]:
    """People first, then each foundation model followed by its instruction twin."""
    norms = {
        norm["name"]: _DEFAULTS | {"language": code} | norm
        for document in documents
        for code, norm in document["norms"].items()
    }
    models = [
        (shown, name, number, document.get("run", ""))
        for number, document in enumerate(documents, 1)
        for name, shown in _without_absolute_paths(document["models"]).items()
    ]
    names = Counter([*norms, *(name for name, *_ in models)])
    in_run = Counter((name, run) for name, _, _, run in models)
    bare_names = Counter(_without_owner(name) for name in names)
    entries = {}
    for name, key, number, run in models:
        label = _without_owner(name) if bare_names[_without_owner(name)] == 1 else name
        if names[name] > 1:
            label += f" ({run})" if run and in_run[name, run] == 1 else f" (run {number})"
        entries[number, key] = Entry(label, _DEFAULTS | documents[number - 1]["models"][key])
    for number, document in enumerate(documents, 1):
        for first, second in document.get("compared", ()):
            entries[number, first].compared_with.append(entries[number, second].label)
    ordered = [entry for pair in twins(list(entries.values())) for entry in pair if entry]
    return [Entry(name, norm, is_norm=True) for name, norm in norms.items()] + ordered


def twins(entries: Sequence[Entry]) -> list[tuple[Entry | None, Entry | None]]:
    """People two by two, then (foundation, instruction) for each model that has either."""
    people = [entry for entry in entries if entry.is_human]
    families: dict[object, tuple[list[Entry], list[Entry]]] = defaultdict(lambda: ([], []))
    for entry in entries:
        if not entry.is_human:
            language, condition, model = map(entry.result.get, ("language", "condition", "model"))
            foundation, instructed = families[language, condition, twin_name(str(model))]
            (instructed if entry.is_instructed else foundation).append(entry)
    groups = [(people[::2], people[1::2]), *families.values()]
    return [pair for group in groups for pair in zip_longest(*group)]


def has_twins(entries: Sequence[Entry]) -> bool:
    return any(base and tuned and tuned.is_instructed for base, tuned in twins(entries))


def _without_owner(name: str) -> str:
    """From "org/gpt2" its last part. A folder called "model" keeps what tells it from others."""
    return re.sub(rf"^[^ (]*/(?=[^ /])(?!{GENERIC_FOLDER}(?: |/?$))", "", name)


def _without_absolute_paths(names: Collection[str]) -> dict[str, str]:
    """Statistics that release 0.2.0 saved may name a model's folder or a file in full."""
    short = short_names(piece for name in names for piece in _NAME_PIECE.findall(name))
    return {name: _NAME_PIECE.sub(lambda piece: short[piece.group()], name) for name in names}
