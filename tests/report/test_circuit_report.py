import base64
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from cudr.circuits.exchange import export_circuit
from cudr.circuits.results import OWN, Results
from cudr.circuits.statistics.estimates import Estimates
from cudr.errors import InputError
from cudr.files.tables import read_table
from cudr.report.circuits.curves import compared_figure
from cudr.report.circuits.diagram import circuit_figure
from cudr.report.circuits.sections import comparison_section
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
        ElementTree.fromstring(base64.b64decode(p)) for p in re.findall('base64,(.*?)"', page)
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
        return comparison_section(runs).blocks[0].caption

    assert "different tasks" in caption("a", "b")
    assert "different tasks" not in caption("a", "a")


def test_edges_into_q_k_and_v_do_not_hide_each_other(folder):
    results = Results.load(folder)
    [result] = results.subjects
    result.scores = np.ones_like(result.scores)
    curves = [
        patch.get_path().vertices for patch in circuit_figure(results, result).axes[0].patches
    ]
    assert len(np.unique(curves, axis=0)) == len(curves) > 3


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
