"""The calls that a GPU would get, counted on tensors without values."""

import runpy
from pathlib import Path

import pytest

from cudr.circuits.engine.engine import Engine
from cudr.circuits.options import PROTOCOLS, Analysis
from cudr.pairs.types import TokenPair

COSTS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/device_costs.py"))
PAIRS = [TokenPair([0, 1, 2, 3], [0, 1, 4, 3], [7], [8]), TokenPair([0, 5], [0, 6, 2], [1], [2])]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_more_circuits_need_no_more_calls(tiny_model, protocol):
    with COSTS["without_checks"]():
        engine = Engine(tiny_model("llama").to("meta"))
    largest = len(engine.graph) // 2
    _, few, many = (
        COSTS["curve"](engine, PAIRS, protocol, range(largest, largest - count, -1))
        for count in (2, 2, 20)  # the first also runs the prefixes
    )
    assert list(few) == list(many)
    assert list(many[1:3]) == [1, 1]  # one upload, and one read


def test_a_mean_ablation_reads_nothing_back(tiny_model):
    with COSTS["without_checks"]():
        engine = Engine(tiny_model("llama").to("meta"), Analysis(ablation="mean"))
    operators, _, reads, _ = COSTS["counted"](lambda: engine.means(PAIRS))
    assert operators > 0 == reads
