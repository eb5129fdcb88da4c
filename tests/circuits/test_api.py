import json

import numpy as np
import pytest

from cudr.api import Circuit, find_circuit
from cudr.circuits.exchange import read_circuit
from cudr.circuits.graph import Graph
from cudr.cli import main
from cudr.errors import InputError
from cudr.files.tables import read_table

PAIRS = [
    {"clean": f"the {noun} was late because", "corrupt": f"the {noun} was late so"}
    | {"answer": "it", "wrong_answer": "we"}
    for noun in ("train", "bus", "letter", "company", "game", "doctor")
]


@pytest.fixture(scope="module")
def circuit(tiny_folder):
    return find_circuit(tiny_folder, PAIRS[:4], PAIRS[3:], sizes=[5, "100%"], mib=True)


def test_an_evaluation_pair_that_discovery_saw_is_set_aside(circuit):
    assert [where for where, _ in circuit.results.description["set_aside"]] == ["pair 1"]
    assert {(row["pairs"], row["in_sample"]) for row in circuit.faithfulness()} == {(2, False)}


@pytest.mark.parametrize("name", ["circuit.json", "circuit.csv"])
def test_an_exported_circuit_is_imported_unchanged(circuit, tiny_folder, tmp_path, name):
    circuit.save(tmp_path)
    main(["export", str(tmp_path), "--edges", "5", "--out", str(tmp_path / name)])
    graph = circuit.results.graph
    assert graph.edge_names(read_circuit(tmp_path / name, graph)) == list(circuit.top(5))
    again = find_circuit(tiny_folder, PAIRS[:4], sizes=[5], circuits=[tmp_path / name, tmp_path])
    values = {
        r["circuit"]: r["logit_diff"] for r in again.faithfulness() if r["protocol"] == "patch_in"
    }
    assert values[f"imported {name}"] == values[f"imported {tmp_path.name}"] == values["L3"]


def test_mib_names_and_mismatches(circuit, tmp_path):
    circuit.export(path := tmp_path / "circuit.json", 5)
    document = json.loads(path.read_text())
    assert document["cfg"] == {
        "n_layers": 2,
        "n_heads": 4,
        "parallel_attn_mlp": False,
        "d_model": 16,
    }
    assert document["edges"]["a0.h1->a1.h2<k>"]["score"] == circuit.top()["A0.1->A1.2.K"]
    assert {"input", "m1", "a1.h3", "logits"} < document["nodes"].keys()
    with pytest.raises(InputError, match="2 layers of 4 heads"):
        read_circuit(path, Graph(12, 12))


def test_exact_scores_replace_those_of_the_candidates(tiny_folder):
    found = find_circuit(tiny_folder, PAIRS, method="exact", candidates=500, sizes=[1])
    rows = [r for r in found.faithfulness() if (r["circuit"], r["protocol"]) == ("L3", "patch_in")]
    effect = rows[1]["logit_diff"] - rows[0]["logit_diff"]
    assert [*found.top(1).values()] == pytest.approx([effect], abs=1e-5)


def test_learned_masks_match_the_model_better_than_eap(tiny_folder):
    def error(**options):
        result = find_circuit(tiny_folder, PAIRS, sizes=[8], **options).result
        kept = result.outcomes[result.rows["L3", "keep_only", 8], :, 0]
        return np.square(kept - result.outcomes[1, :, 0]).mean()

    assert error(method="learned", masks={"passes": 60, "sizes": (6, 10)}) < error(method="eap") / 2


def test_a_damaged_run_is_refused(circuit, tmp_path):
    circuit.save(tmp_path)
    assert Circuit.load(tmp_path).top() == circuit.top()
    with (tmp_path / "circuits.safetensors").open("ab") as file:
        file.write(b"0")
    with pytest.raises(InputError, match="damaged"):
        Circuit.load(tmp_path)


def test_a_users_text_stays_text(tiny_folder, tmp_path):
    name = "=1+1<img src=x onerror=alert(1)>$^$"
    (path := tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, PAIRS)))
    find_circuit(tiny_folder, path, sizes=[5]).save(out := tmp_path / "out")
    assert "<img src=x" not in (out / "report.html").read_text()
    assert (out / "faithfulness.csv").read_text().splitlines()[1].startswith("'=1+1")
    assert read_table(out / "faithfulness.csv", ["task"]).rows[0]["task"] == name
