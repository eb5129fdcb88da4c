import json

import pytest

from cudr.circuits.exchange import mib_name, read_circuit
from cudr.circuits.graph import Graph
from cudr.errors import InputError

GRAPH = Graph(2, 2)
BEST_FIRST = ["Resid Start->MLP 1", "A0.1->A1.0.Q"]


def mib(edges):
    return json.dumps({"cfg": {"n_layers": 2, "n_heads": 2}, "edges": edges})


def read(path, text):
    path.write_text(text)
    return GRAPH.edge_names(read_circuit(path, GRAPH))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.CSV", "Edge;Score\r\na0.1 -> a1.0.q;0.5\r\n\r\nresid start→mlp 1;-2\r\n"),
        ("a.csv", "edge,score\na0.h1->a1.h0<q>,0.5\ninput->m1,-2\n"),
        (
            "a.JSON",
            mib(
                {
                    "A0.H1->A1.H0<Q>": {"Score": 0.5, "In_Graph": True},
                    "m1->logits": {"Score": 9, "In_Graph": False},
                    "Input->M1": {"Score": -2, "In_Graph": True},
                }
            ),
        ),
    ],
)
def test_a_circuit_is_read_in_any_spelling(tmp_path, name, text):
    assert read(tmp_path / name, text) == BEST_FIRST


def test_every_edge_comes_back_from_its_mib_name(tmp_path):
    names = GRAPH.edge_names()
    assert read(tmp_path / "a.json", mib({mib_name(name): {} for name in names})) == names


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", mib({"input->m1": {"in_graph": "false"}}), "must be true or false"),
        ("a.json", mib({}), "holds no edges"),
        ("a.json", mib({"input->m1": {}, "INPUT->M1": {}}), "stands twice"),
        ("a.json", mib({"input->m2": {}}), "input->m2: .* is no edge"),
        ("a.csv", "edge;score\ninput->m1;0,25", "line 2.* '0,25' is not a plain number"),
    ],
)
def test_a_doubtful_circuit_is_refused(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / name, text)
