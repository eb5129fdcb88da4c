"""Training, discovery and evaluation data that share no document and no first argument.

The training split depends on the text or the document's name alone, never on a seed or on the rest
of the corpus, so a later analysis cannot meet what an earlier fine-tuning saw.
"""

import random
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cudr.discourse.task.corpus import Instance, Record
from cudr.files.storage import fingerprint

_TRAINING_ARGUMENTS, _DISCOVERY_ARGUMENTS = 0.70, 0.15
_TRAINING_DOCUMENTS = 0.40


class Splits(NamedTuple):
    training: list[Record]
    discovery: list[Record]
    evaluation: list[Record]
    leaking: list[Record]  # left out: their first argument is in an earlier split


def argument_key(arg1: str) -> str:
    """A first argument without what tokenisation and letter case change.

    >>> argument_key("We ca n't go.") == argument_key("we can’t go")
    True
    """
    return re.sub(r"\W+", "", arg1.casefold())


def split(records: Sequence[Record], repeat: int = 0, seed: int = 0) -> Splits:
    """Split by first argument, or by document where there is one.

    Real corpora are thin, so their held-out documents are halved anew for each repeat.
    """
    # SDRT shares no document with a framework that is trained on, so all of it can be analysed.
    trainable = {record.document for record in records if record.framework != "sdrt"}
    training = {document for document in trainable if _unit(document) < _TRAINING_DOCUMENTS}
    held_out = sorted(
        {record.document for record in records if record.document} - training,
        key=lambda document: _unit(seed, repeat, document),
    )
    halves = {document: 1 + index % 2 for index, document in enumerate(held_out)}
    keys = [argument_key(record.arg1) for record in records]

    def part(record: Record, key: str) -> int:
        if record.document:
            return halves.get(record.document, 0)
        place = _unit(key) - _TRAINING_ARGUMENTS
        return 0 if place < 0 else 1 if place < _DISCOVERY_ARGUMENTS else 2

    parts = list(map(part, records, keys))
    splits = Splits([], [], [], [])
    homes: dict[str, int] = {}
    for index in sorted(range(len(records)), key=parts.__getitem__):
        home = homes.setdefault(keys[index], parts[index])
        splits[home if home == parts[index] else -1].append(records[index])
    return splits


def draw(instances: Sequence[Instance], count: int, *seed: object) -> list[Instance]:
    """Up to `count` instances at random, over as many first arguments as there are."""
    shuffled = random.Random(fingerprint(*seed)).sample(instances, len(instances))
    seen: Counter[str] = Counter()

    def turn(instance: Instance) -> int:
        seen[instance.record.arg1] += 1
        return seen[instance.record.arg1]

    return sorted(shuffled, key=turn)[:count]


def _unit(*values: object) -> float:
    return int(fingerprint(*values), 16) / 16**16
