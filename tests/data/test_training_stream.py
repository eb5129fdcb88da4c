from collections import Counter
from dataclasses import replace
from itertools import islice

import pytest

from cudr.datamodules.sharding import share_of
from cudr.datamodules.training import ChoiceStream, Mixture
from cudr.discourse.task.corpus import BUNDLED_CORPUS, BUNDLED_TWINS, instances, read_corpus
from cudr.pairs.types import PairBatch

GRID = read_corpus(BUNDLED_CORPUS)[:5]
SOURCES = {
    "grid": [replace(record, where="grid") for record in GRID],
    "real": [replace(record, framework="gdtb", where="real") for record in GRID],
    "twins": [replace(record, where="twins") for record in read_corpus(BUNDLED_TWINS)[:40]],
}


def stream(size=16, real=0.25, twins=0.5, curriculum=0, sources=tuple(SOURCES), seed=0):
    found = list(instances(record for name in sources for record in SOURCES[name]))
    return ChoiceStream(found, Mixture(size, real, twins, curriculum), seed)


@pytest.mark.parametrize("size", [1, 2, 5, 16])
def test_sources_get_their_shares_and_a_twin_is_never_cut(size):
    batches = list(map(stream(size).batch, range(400 // size)))
    assert {len(batch) for batch in batches} <= {size, max(size, 2)}
    counts = Counter(choice.where for batch in batches for choice in batch)
    shares = {name: count / counts.total() for name, count in counts.items()}
    assert shares == pytest.approx({"real": 0.25, "twins": 0.375, "grid": 0.375}, abs=0.01)
    for batch in batches:
        twins = [choice for choice in batch if choice.where == "twins"]
        for one, other in zip(twins[::2], twins[1::2], strict=True):
            assert (one.option, one.option_first) == (other.other, not other.option_first)


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (["grid", "real"], {"grid": 12, "real": 4}),
        (["twins", "real"], {"twins": 12, "real": 4}),
        (["twins", "grid"], {"twins": 8, "grid": 8}),
        (["real"], {"real": 16}),
    ],
)
def test_an_absent_source_leaves_its_share_to_the_others(sources, expected):
    assert Counter(choice.where for choice in stream(sources=sources).batch(3)) == expected


def test_a_lap_shows_every_twin_once_and_in_a_new_order():
    twins = stream(size=40, sources=["twins"])
    first, second = ([choice.arg1 for choice in twins.batch(step)] for step in (0, 1))
    assert first != second
    assert sorted(first) == sorted(second) == sorted(r.arg1 for r in SOURCES["twins"])
    assert {choice.option_first for choice in twins.batch(0)[::2]} == {True, False}


def test_a_batch_depends_on_its_number_and_the_seed_alone():
    in_order = list(map(stream(size=5, curriculum=3).batch, range(20)))
    assert stream(size=5, curriculum=3).batch(19) == in_order[19]
    assert stream(size=5, curriculum=3, seed=1).batch(19) != in_order[19]


def test_the_curriculum_is_twins_in_one_direction_and_takes_nothing_from_later_steps(load):
    mixed = stream(twins=2 / 3, curriculum=10)
    assert {choice.where for choice in mixed.batch(9)} == {"twins"}
    assert Counter(c.where for c in mixed.batch(10)) == {"twins": 8, "grid": 4, "real": 4}
    for options, expected in ({}, [False, False, True]), ({"path": BUNDLED_CORPUS}, [True] * 3):
        loader = load(relations=["Reason"], curriculum_steps=2, **options).fine_tuning_loader()
        assert [batch.both_directions for batch in islice(loader, 3)] == expected


@pytest.mark.parametrize("ranks", [1, 2, 3, 7])
def test_the_mean_over_processes_is_that_of_the_whole_batch(ranks):
    losses = [1.0, 2.0, 4.0, 8.0, 16.0]
    shares = [share_of(PairBatch(losses), rank, ranks) for rank in range(ranks)]
    means = [share.weight * sum(share.pairs) / len(share.pairs) for share in shares]
    assert sum(means) / ranks == pytest.approx(sum(losses) / 5)
