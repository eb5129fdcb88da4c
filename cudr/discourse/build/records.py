"""From annotated relations to CuDR records.

1. Keep the relations that map to one of the 13 senses, each once.
2. Clean both arguments and drop fragments.
3. Drop rare labels, and draw up to 50 originals of each other label.
4. Add counterfactuals, cleaned in the same way; drop those that leave no real choice.
5. Add the originals that have shipped counterfactuals for training only. They are not drawn, and
   so change nothing in the other records.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cudr.discourse.build.cleaning import clean
from cudr.discourse.build.filters import MAX_WORDS, fault, too_alike
from cudr.discourse.build.lexicon import spellings
from cudr.discourse.build.standoff import (
    is_sound,
    shipped_counterfactuals,
    training_counterfactuals,
)
from cudr.discourse.build.typography import words
from cudr.discourse.frameworks import SENSE_OF_LABEL, is_gum
from cudr.discourse.readers.annotated_relation import Annotation
from cudr.discourse.readers.sources import Reading
from cudr.discourse.relations import COUNTERFACTUALS
from cudr.discourse.task.corpus import Record
from cudr.files.storage import fingerprint

# In the order in which they apply. Each relation read is counted under one, or kept.
ORIGINAL_FILTERS = (
    "masked",
    "other relation",
    "duplicate",
    "too long",
    "question",
    "fragment",
    "rare relation",
    "none shipped",
    "not sampled",
    "no counterfactual left",
)
COUNTERFACTUAL_FILTERS = ("also annotated", "no usable text", "too alike")
_MAX_CHARACTERS = 20 * MAX_WORDS  # cleaning is not tried on more


class Original(NamedTuple):
    annotation: Annotation
    sense: str
    arg1: str
    arg2: str
    true_senses: frozenset[str] = frozenset()  # all that the corpus gives to these arguments
    training_only: bool = False

    @property
    def wanted(self) -> tuple[str, ...]:
        """The senses of its counterfactuals. One that is true of the arguments is none."""
        return tuple(one for one in COUNTERFACTUALS[self.sense] if one not in self.true_senses)


# For each original, text by sense.
Writer = Callable[[Sequence[Original]], list[dict[str, str]]]


@dataclass(frozen=True)
class Sampling:
    max_originals: int = 50
    min_originals: int = 20
    seed: int = 0


@dataclass
class Build:
    records: list[Record] = field(default_factory=list)
    dropped: Counter[tuple[str, str]] = field(default_factory=Counter)  # by framework and filter


def build_records(reading: Reading, sampling: Sampling, writer: Writer | None = None) -> Build:
    """Without a writer, the counterfactuals are the shipped ones."""
    build = Build()
    build.dropped.update((found.framework, "duplicate") for found in reading.superseded)
    documents = defaultdict(list)
    for found in reading.annotations:
        documents[found.document].append(found)
    cases = {
        name: spellings({text for found in annotations for text in (found.arg1, found.arg2)})
        for name, annotations in documents.items()
    }
    originals = [
        original
        for name, annotations in documents.items()
        for original in _originals(annotations, cases[name], build)
    ]
    drawn = list(_sample(originals, sampling, writer is None, build))
    written = writer(drawn) if writer else [_shipped(original) for original in drawn]
    for original, texts in zip(drawn, written, strict=True):
        _add_record(original, texts, cases[original.annotation.document], build)
    return build


def _originals(annotations: list[Annotation], cases: Counter[str], build: Build) -> list[Original]:
    """The usable relations of one document."""
    senses: dict[tuple[str, str], set[str]] = defaultdict(set)
    kept = []
    # Of two copies, the one with shipped counterfactuals stays.
    for found in sorted(annotations, key=lambda found: not shipped_counterfactuals(found)):
        sense = SENSE_OF_LABEL[found.framework].get(found.label, "")
        if found.masked or not sense:
            reason = "masked" if found.masked else "other relation"
        elif max(len(found.arg1), len(found.arg2)) > _MAX_CHARACTERS:
            reason = "too long"
        elif found.label in senses[place := _place(found)]:
            reason = "duplicate"
        else:
            senses[place].add(found.label)
            style = is_gum(found.document), found.connective_inside
            arg1, arg2 = (
                clean(found.arg1, cases, "", *style),
                clean(found.arg2, cases, sense, *style),
            )
            if not (reason := fault(found, arg1, arg2)):
                kept.append((place, Original(found, sense, arg1, arg2)))
                continue
        build.dropped[found.framework, reason] += 1
    originals = []
    for place, original in kept:
        true = frozenset(SENSE_OF_LABEL[place[0]][label] for label in senses[place])
        originals.append(original._replace(true_senses=true))
    return originals


def _place(found: Annotation) -> tuple[str, str]:
    """The same for the same arguments, however a file tokenises them."""
    return found.framework, "".join(words(f"{found.arg1} _ {found.arg2}".lower()))


def _sample(
    originals: list[Original], sampling: Sampling, shipped: bool, build: Build
) -> Iterator[Original]:
    by_label = defaultdict(list)
    for original in originals:
        by_label[original.annotation.framework, original.annotation.label].append(original)
    for (framework, _), group in sorted(by_label.items()):
        if len(group) < sampling.min_originals:
            build.dropped[framework, "rare relation"] += len(group)
            continue
        usable = [one for one in group if not shipped or shipped_counterfactuals(one.annotation)]
        for_training = [
            one._replace(training_only=True)
            for one in group
            if shipped and training_counterfactuals(one.annotation)
        ]
        # By hash, so that a larger sample holds the smaller one and reuses its replies.
        usable.sort(key=lambda one: fingerprint(sampling.seed, _identifier(one)))
        build.dropped[framework, "none shipped"] += len(group) - len(usable) - len(for_training)
        build.dropped[framework, "not sampled"] += len(usable[sampling.max_originals :])
        yield from usable[: sampling.max_originals]
        yield from sorted(for_training, key=_identifier)


def _shipped(original: Original) -> dict[str, str]:
    find = training_counterfactuals if original.training_only else shipped_counterfactuals
    return find(original.annotation)


def _add_record(
    original: Original, texts: dict[str, str], cases: Counter[str], build: Build
) -> None:
    found = original.annotation
    continuations = {original.sense: original.arg2}
    for sense in texts if original.training_only else COUNTERFACTUALS[original.sense]:
        text = clean(texts.get(sense, ""), cases, sense)
        if sense in original.true_senses:
            build.dropped[found.framework, "also annotated"] += 1
        elif len(words(text)) < 2:
            build.dropped[found.framework, "no usable text"] += 1
        elif too_alike(original.arg2, text):
            build.dropped[found.framework, "too alike"] += 1
        else:
            continuations[sense] = text
    if len(continuations) == 1:
        build.dropped[found.framework, "no counterfactual left"] += 1
        return
    build.records.append(
        Record(
            id=_identifier(original),
            arg1=original.arg1,
            continuations=continuations,
            framework=found.framework,
            document=found.document,
            label=found.label,
            sense=original.sense,
            sound=is_sound(found),
            training_only=original.training_only,
        )
    )


def _identifier(original: Original) -> str:
    found = original.annotation
    return f"{found.framework}-{fingerprint(found.document, found.label, found.arg1, found.arg2)}"
