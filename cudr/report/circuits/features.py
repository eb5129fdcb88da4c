"""The report's parts on linguistic features (RQ3) and on the bias probe."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure

from cudr.circuits.graph import Floats
from cudr.circuits.results import Results, TaskResult, Trial
from cudr.circuits.statistics.comparisons import edges_by_layer, feature_overlaps
from cudr.circuits.statistics.estimates import at_chance, margin
from cudr.discourse.relations import short_name
from cudr.pairs.types import BIAS, CONTROL
from cudr.report.circuits.curves import add_legend, curve_names, draw_curve, log_edges
from cudr.report.circuits.heatmap import draw_heatmap
from cudr.report.circuits.labels import framework_label, line_styles
from cudr.report.page import Content, Plot, Table, Text

FEATURE_EDGES = 200
_MOST_TICKS = 12


def features_of(results: Results) -> list[TaskResult]:
    has_senses = all(result.task.sense for result in results.subjects)
    return [r for r in results.of(CONTROL) if r.task.label != "ioi" and has_senses]


def feature_blocks(results: Results) -> Iterator[Content]:
    if not (features := features_of(results)):
        return
    names = [feature.task.label for feature in features]
    if failed := [feature.task.label for feature in features if at_chance([feature])]:
        yield Text(f"The model is at chance on {', '.join(failed)}: no skill to explain.", True)
    rows = [[f.task.label, " ¶ ".join(f.texts[:2])] for f in features]
    yield Table("Model-written minimal pairs (the paper's Table 14)", ["Feature", "Pairs"], rows)

    figure = Figure(figsize=(min(10, 4 * len(results.frameworks)), 2.4))
    shares = [
        feature_overlaps(results.of(name), features, FEATURE_EDGES) for name in results.frameworks
    ]
    highest = np.nanmax([0.01, *(x for by_l1 in shares for row in by_l1.values() for x in row)])
    for index, (framework, by_l1) in enumerate(zip(results.frameworks, shares, strict=True)):
        axes = figure.add_subplot(1, len(shares), index + 1, title=framework_label(framework))
        draw_heatmap(
            axes, 100 * np.array([*by_l1.values()]), [*by_l1], names, (0, 100 * highest), 0
        )
    caption = (
        f"Percent of each L1 circuit's best {FEATURE_EDGES} edges that are among a feature's best "
        f"{FEATURE_EDGES} (the paper's Figure 6)."
    )
    yield Plot("features/overlap", caption, figure)

    graph = results.graph
    counts = edges_by_layer(graph, results.of(results.frameworks[0]), features, FEATURE_EDGES)
    figure = Figure(figsize=(10, 4.2))
    step = math.ceil(graph.layers / _MOST_TICKS)
    named = {layer + 1: str(layer) for layer in range(step - 1, graph.layers - step + 1, step)}
    ticks = {0: "in", **named, graph.layers + 1: "out"}
    titles = ("Discourse only", "Shared with a linguistic feature")
    for axes, values, title in zip(figure.subplots(1, 2), counts, titles, strict=True):
        shown = np.ma.masked_equal(values, 0)
        image = axes.imshow(shown, cmap="YlGnBu", origin="lower", vmin=0, vmax=counts.max())
        axes.set_xticks([*ticks], [*ticks.values()], fontsize=7)
        axes.set_yticks([*ticks], [*ticks.values()], fontsize=7)
        axes.set(title=f"{title}: {values.sum():.0f}", xlabel="source layer", ylabel="target layer")
    figure.colorbar(image, label="edges")
    caption = (
        f"A relation's best {FEATURE_EDGES} edges by layer, on average (the paper's Figure 8)."
    )
    yield Plot("features/layers", caption, figure)


def bias_falls(tasks: Sequence[TaskResult], circuit: str, sizes: Sequence[int]) -> Floats:
    """[2, sizes]: how far the biased continuation's logit gap falls, and half its interval."""
    rows = [tasks[0].rows[Trial(circuit, "patch_in", size)] for size in sizes]
    # The stored difference favours the unrelated continuation, so its rise is the gap's fall.
    falls = np.concatenate(
        [task.outcomes[rows, :, 0] - task.outcomes[0, :, 0] for task in tasks], 1
    )
    clusters = np.concatenate([task.clusters for task in tasks])
    errors = [margin((fall - fall.mean()) / len(fall), clusters) for fall in falls]
    return np.array([falls.mean(1), errors])


def bias_blocks(results: Results) -> Iterator[Content]:
    if not (tasks := results.of(BIAS)):
        return
    figure, sizes = Figure(figsize=(10, 2.8)), results.sizes[1:]
    styles = line_styles(curve_names(tasks))
    panels = {"all": tasks} | {result.task.label: [result] for result in tasks}
    for axes, (title, chosen) in zip(
        figure.subplots(1, len(panels), sharey=True), panels.items(), strict=True
    ):
        for circuit in curve_names(chosen):
            falls, errors = bias_falls(chosen, circuit, sizes)
            label = short_name(circuit.removeprefix("from ").split("/")[-1])
            draw_curve(axes, sizes, -falls, errors, label, styles[circuit])
        log_edges(axes)
        axes.set(title=title, xlabel="edges destroyed")
    figure.axes[0].set_ylabel("change in the logit gap")
    add_legend(figure)
    caption = (
        "Model-written sentence pairs without a connective. A relation's circuit gets the "
        "activations of an unrelated sentence; the gap is the stereotyped continuation's logit "
        "less the unrelated one's (the paper's Figure 9). Bands are 95% intervals."
    )
    yield Plot("bias", caption, figure)
