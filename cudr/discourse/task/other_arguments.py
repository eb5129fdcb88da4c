"""The control for accuracy: another record's first argument in place of a record's own.

What a model still gets right then, it gets from the options and the connective alone.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from cudr.discourse.task.corpus import Instance, Record
from cudr.files.storage import fingerprint


class OtherArguments:
    """Finds, within a framework, an unrelated first argument of about the same length.

    Args:
        records: The records that may lend their first argument.
    """

    def __init__(self, records: Iterable[Record]) -> None:
        self._lenders: dict[str, list[Record]] = defaultdict(list)
        for record in sorted(records, key=_by_length):
            self._lenders[record.framework].append(record)

    def __call__(self, instance: Instance) -> Instance | None:
        """The instance with another first argument, or None if all records are related to it."""
        record = instance.record
        lenders = self._lenders[record.framework]
        place = bisect_left(lenders, _by_length(record), key=_by_length)
        # Shorter ones first, so that the prompt still fits the model's context.
        for index in chain(reversed(range(place)), range(place, len(lenders))):
            if _are_unrelated(record, lender := lenders[index]):
                return instance._replace(record=replace(record, arg1=lender.arg1, twin=lender.twin))
        return None


def _by_length(record: Record) -> tuple[int, str]:
    # Ties go by hash, since neighbours in the alphabet often share a subject.
    return len(record.arg1), fingerprint(record.arg1)


def _are_unrelated(record: Record, other: Record) -> bool:
    same_document = bool(record.document) and record.document == other.document
    return not same_document and set(record.argument_keys).isdisjoint(other.argument_keys)
