"""The outcomes that a data set's tests count, with their predictors."""

from collections import defaultdict
from collections.abc import Iterator

from cudr.causality.design.columns import NEXT_MENTION
from cudr.causality.statistics.datasets import Dataset
from cudr.causality.statistics.factors import CONNECTIVE, GENDER_ORDER, type_factor
from cudr.causality.statistics.mixed_models import Cell
from cudr.causality.statistics.observations import Observation
from cudr.causality.statistics.own_columns import count_participants, own_factors
from cudr.errors import InputError

# Referents after a cause or a consequence; relations; referents after any other ending.
COREFERENCE, COHERENCE, MENTION = 1, 2, 3
MAX_VERB_TYPES = 20


def outcome(row: Observation, experiment: int, coding: str = "relation") -> bool:
    """What the tests count: an explanation in Experiment 2, and else reference to the subject."""
    if experiment == COHERENCE:
        return bool(getattr(row, coding) == "explanation")
    return row.coreference == "subject"


class Trials:
    """The usable rows of each experiment. After a full stop, a row can be in two."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.types = dataset, type_factor(row.verb_type for row in dataset.rows)
        if (count := len(self.types.levels)) > MAX_VERB_TYPES:
            raise InputError(
                f"{dataset.first_path}: verb_type has {count:,} classes, and the limit is "
                f"{MAX_VERB_TYPES}."
            )
        self.rows: dict[int, list[Observation]] = {COREFERENCE: [], COHERENCE: [], MENTION: []}
        for experiment, row in self.in_order():
            self.rows[experiment].append(row)
        self.factors = {key: own_factors(rows, dataset.roles) for key, rows in self.rows.items()}
        self.participants = count_participants(dataset.rows, dataset.roles)

    def in_order(self) -> Iterator[tuple[int, Observation]]:
        for row in self.dataset.rows:
            if row.role and not row.excluded:
                yield MENTION if row.role == NEXT_MENTION else COREFERENCE, row
            if row.has_relation:
                yield COHERENCE, row

    def contrasts(self, row: Observation, experiment: int) -> dict[str, float]:
        """The design's predictors. Only Experiment 1 has one for the connective."""
        connective = CONNECTIVE.contrasts(row.role) if experiment == COREFERENCE else {}
        gender = GENDER_ORDER.contrasts(row.subject_gender)
        return self.types.contrasts(row.verb_type) | connective | gender

    def cells(
        self, experiment: int, coding: str = "relation", with_own_factors: bool = False
    ) -> list[Cell]:
        own = self.factors[experiment] if with_own_factors else []
        who = self.dataset.roles.participants
        groups = defaultdict(list)
        for row in self.rows[experiment]:
            levels = tuple(row.level(factor.name) for factor in own)
            participant = row.level(who) if who else ""
            groups[row.verb, row.role, row.subject_gender, levels, participant].append(row)
        cells = []
        for (verb, _, _, levels, participant), rows in sorted(groups.items()):
            contrasts = self.contrasts(rows[0], experiment)
            for factor, level in zip(own, levels, strict=True):
                contrasts |= factor.contrasts(level)
            successes = sum(outcome(row, experiment, coding) for row in rows)
            cells.append(Cell(verb, contrasts, successes, len(rows), participant))
        return cells
