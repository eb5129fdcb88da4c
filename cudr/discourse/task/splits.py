"""Training, discovery and evaluation data that share no document and no first argument.

The training split depends on the text or the document's name alone, never on a seed or on the rest
of the corpus, so a later analysis cannot meet what an earlier fine-tuning saw.
"""

import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from cudr.discourse.task.corpus import Instance, Record
from cudr.files.storage import fingerprint

_TRAINING_ARGUMENTS, _DISCOVERY_ARGUMENTS = 0.70, 0.15
_TRAINING_DOCUMENTS = 0.40
_TRAINING, _DISCOVERY, _EVALUATION = range(3)  # as in Splits


class Splits(NamedTuple):
    training: list[Record]
    discovery: list[Record]
    evaluation: list[Record]
    leaking: list[Record]  # left out: their first argument or document is in another split


def split(records: Sequence[Record], repeat: int = 0, seed: int = 0) -> Splits:
    """Split by first argument, or by document where there is one. A twin stays whole.

    Real corpora are thin, so their held-out documents are halved anew for each repeat.
    """
    # SDRT shares no document with a framework that is trained on, so all of it can be analysed.
    trainable = {record.document for record in records if record.framework != "sdrt"}
    training = {document for document in trainable if _unit(document) < _TRAINING_DOCUMENTS}
    held_out = sorted(
        {record.document for record in records if record.document} - training,
        key=lambda document: _unit(seed, repeat, document),
    )
    halves = {document: _DISCOVERY + index % 2 for index, document in enumerate(held_out)}

    def part(record: Record) -> int:
        if record.document:
            return halves.get(record.document, _TRAINING)
        place = _unit(record.cluster) - _TRAINING_ARGUMENTS
        if place < 0 or record.training_only:
            return _TRAINING
        return _DISCOVERY if place < _DISCOVERY_ARGUMENTS else _EVALUATION

    # The earlier split keeps a first argument, but a record for training only displaces no other.
    placed = sorted(
        ((record, part(record)) for record in records),
        key=lambda entry: (entry[0].training_only, entry[1]),
    )
    splits = Splits([], [], [], [])
    homes: dict[str, int] = {}
    for record, own in placed:
        keys = record.argument_keys
        taken = any(homes.get(key, own) != own for key in keys)
        if taken or (record.training_only and own != _TRAINING):
            splits.leaking.append(record)
        else:
            homes.update(dict.fromkeys(keys, own))
            splits[own].append(record)
    return splits


def draw(instances: Sequence[Instance], count: int, *seed: object) -> list[Instance]:
    """Up to `count` instances at random, over as many clusters as there are."""
    shuffled = random.Random(fingerprint(*seed)).sample(instances, len(instances))
    return in_turns(shuffled, lambda instance: instance.record.cluster)[:count]


def in_turns[Item](items: Iterable[Item], kind: Callable[[Item], Hashable]) -> list[Item]:
    """The first item of each kind, then the second of each, and so on.

    >>> in_turns(["a1", "a2", "a3", "b1", "b2"], lambda item: item[0])
    ['a1', 'b1', 'a2', 'b2', 'a3']
    """
    seen: Counter[Hashable] = Counter()

    def turn(item: Item) -> int:
        seen[key := kind(item)] += 1
        return seen[key]

    return sorted(items, key=turn)


def _unit(*values: object) -> float:
    return int(fingerprint(*values), 16) / 16**16
