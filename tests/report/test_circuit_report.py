import base64
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.bezier import BezierSegment

from cudr.circuits.exchange import export_circuit
from cudr.circuits.graph import Graph
from cudr.circuits.results import OWN, Results
from cudr.circuits.statistics.estimates import Estimates
from cudr.errors import InputError
from cudr.files.tables import read_table
from cudr.report.circuits.comparison import comparison_section
from cudr.report.circuits.curves import compared_figure
from cudr.report.circuits.layout import NODE_HEIGHT, NODE_WIDTH, curve, lay_out
from cudr.report.page import Plot
from cudr.report.publish import publish_analysis

NAME = '=$x^$ </script><img src="a" onerror=alert(1)> ../&amp;\x07'


@pytest.fixture
def folder(fixtures, tmp_path):
    return shutil.copytree(fixtures / "stored/v1/study/discover", tmp_path / "run")


def skilled(folder, name="task"):
    """The stored run, as if its model did the task and every circuit half of it."""
    results = Results.load(folder)
    [result] = results.subjects
    result.task = result.task._replace(name=name, label=name)
    result.outcomes = np.ones_like(result.outcomes)
    result.outcomes[[0, *(row for trial, row in result.rows.items() if not trial.edges)]] = -1
    result.outcomes[1] = 3
    return results


def test_users_text_stays_text(folder, tmp_path):
    results = skilled(folder, NAME)
    results.description["set_aside"] = [(NAME, NAME)]
    publish_analysis(Estimates(results), out := tmp_path / "out", {"command": "test"})
    page = (out / "report.html").read_text()
    assert page.count("</script>") == 1 and '<img src="a"' not in page
    pictures = [
        ElementTree.fromstring(base64.b64decode(p))
        for p in re.findall('svg.xml;base64,(.*?)"', page)
    ]
    assert any(NAME[:-1] in "".join(picture.itertext()) for picture in pictures)
    assert read_table(out / "faithfulness.csv", ["task"]).rows[0]["task"] == NAME
    assert "'=$x" in (out / "nodes.csv").read_text()
    assert len(list((out / "circuits").glob("x_script*.csv"))) == 1


def test_the_legend_holds_where_a_run_has_no_line_in_one_panel(folder):
    half, whole = skilled(folder), skilled(folder)
    [result] = half.subjects
    result.outcomes[[row for t, row in result.rows.items() if t.protocol == "patch_in"]] = 3
    runs = {"_half": half, "whole": whole}
    figure = compared_figure({n: (Estimates(r), r.subjects, OWN) for n, r in runs.items()})
    [legend] = figure.legends
    colours = {
        text.get_text(): line.get_color()
        for text, line in zip(legend.texts, legend.legend_handles, strict=True)
    }
    curves = [line for axes in figure.axes for line in axes.lines if line.get_marker() == "."]
    assert [line.get_label() for line in curves] == ["whole", "_half", "whole"]
    assert all(line.get_color() == colours[line.get_label()] for line in curves)
    assert len(set(colours.values())) == 2


def test_a_comparison_says_when_its_runs_have_different_tasks(folder):
    def caption(*names):
        runs = {f"run {n}": Estimates(skilled(folder, name)) for n, name in enumerate(names)}
        return next(b for b in comparison_section(runs).blocks if isinstance(b, Plot)).caption

    assert "different tasks" in caption("a", "b")
    assert "different tasks" not in caption("a", "a")


def test_no_edge_passes_behind_a_node_or_hides_another():
    graph = Graph(layers=6, heads=4)
    edges = graph.connected_order(np.random.default_rng(0).permutation(len(graph)))[:90]
    width, height, nodes, routes = lay_out(graph, edges)
    assert len(set(map(tuple, routes))) == len(edges)
    centres = np.array(list(nodes.values()))
    for route in routes:
        points = np.array(curve(route))
        for piece in (points[at : at + 4] for at in range(0, len(points) - 1, 3)):
            on_it = BezierSegment(piece)(np.linspace(0, 1, 20))
            assert ((on_it > 0) & (on_it < (width, height))).all()
            distances = abs(on_it[:, None] - centres)
            assert not (distances < (NODE_WIDTH / 2, NODE_HEIGHT / 2 - 0.01)).all(-1).any()


def test_two_runs_are_compared_whatever_their_files_were_called(folder):
    runs = {name: Estimates(skilled(folder, name)) for name in ("a", "b")}
    runs["b"].results.settings["ablation"] = "mean"
    sentence, _, _, overlap = comparison_section(runs).blocks
    assert sentence.text == "The runs differ in ablation."
    assert overlap.rows == [["grid a", "grid b", str(len(runs["a"].results.graph) // 10)]]


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [("a.csv", -1, "1 edge or more"), ("circuits.json", 5, "own results")],
)
def test_a_bad_export_leaves_the_run_whole(folder, name, size, message):
    results = Results.load(folder)
    with pytest.raises(InputError, match=message):
        export_circuit(folder / name, results, results.find(None), size)
    assert Results.load(folder).graph == results.graph


def test_report_and_export_load_no_torch():
    modules = "cudr.report.publish, cudr.circuits.exchange, sys"
    subprocess.run(
        [sys.executable, "-c", f"import {modules}; assert 'torch' not in sys.modules"], check=True
    )
