"""Discovery and curves beside auto-circuit, on the CPU in float32, with equal results.

python benchmarks/patching.py --peer-python .venv-peers/bin/python
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
import torch
from peers import run_peer

from cudr.circuits.engine.engine import Engine
from cudr.circuits.options import PROTOCOLS
from cudr.circuits.statistics.selection import ranking
from cudr.console import print_table, say
from cudr.discourse.task.corpus import BUNDLED_CORPUS, instances, read_corpus
from cudr.discourse.task.prompts import Choice, CudrEncoder, PromptFormat
from cudr.discourse.task.splits import draw
from cudr.models import load_model, load_tokenizer
from cudr.nn.packed import prefix_cache
from cudr.pairs.files import read_pairs
from cudr.pairs.tokenizing import PairTokenizer

PAIRS = 32
CURVE_SIZES = [10, 20, 50, 100, 200, 500, 1000, 2000, 5000]  # and all edges
STUDY_SIZES = [10, 30, 65, 200, 500, 1000]
PEER_MODES = ["defaults", "hand-tuned"]


def better_of_two(work):
    runs = []
    for _ in range(2):
        start = time.perf_counter()
        result = work()
        runs.append((time.perf_counter() - start, result))
    return min(runs, key=lambda run: run[0])


def run_ours(engine, pairs, curves):
    """Scores by name, or the curves' values. The prefix is run anew each time."""

    def work():
        engine.forget()
        if not curves:
            return engine.attribute(pairs).edges
        circuits = [(protocol, edges[:k]) for protocol, edges, sizes in curves for k in sizes]
        return engine.evaluate(pairs, circuits)[2:, :, 0].mean(1)

    seconds, values = better_of_two(work)
    return seconds, values.numpy()


@torch.no_grad()
def prefix_seconds(model, engine, pairs):
    """The shared prefixes alone: through transformers as one padded batch, and through cudr."""
    prefixes = [pair.original[: engine.cut(pair)[0]] for pair in pairs]
    width = max(map(len, prefixes))
    padded = torch.tensor([prefix + [0] * (width - len(prefix)) for prefix in prefixes])
    theirs = better_of_two(lambda: model.base_model(padded, use_cache=True) and None)[0]
    return theirs, better_of_two(lambda: prefix_cache(engine.transformer, prefixes) and None)[0]


def load_pairs(options, tokenizer, count=PAIRS):
    if options.pairs:
        pairs = tokenizer.pairs(read_pairs(options.pairs))
        return [pair for pair in pairs if len(pair.original) == len(pair.counterfactual)][:count]
    drawn = draw(list(instances(read_corpus(BUNDLED_CORPUS))), count, options.seed)
    choices = [Choice.of(instance, index % 2 == 0) for index, instance in enumerate(drawn)]
    return CudrEncoder(tokenizer, PromptFormat())(choices)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--model", default="openai-community/gpt2")
    parser.add_argument("--pairs", type=Path, help="a file of pairs, in place of CuDR")
    parser.add_argument("--modes", nargs="+", choices=PEER_MODES, default=PEER_MODES)
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[1, 2, 8], help="of defaults")
    parser.add_argument("--study", action="store_true", help="also all curves of one relation")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    model = load_model(options.model)
    pairs = load_pairs(options, PairTokenizer(load_tokenizer(options.model), model.config))
    engine = Engine(model)
    graph, own = engine.graph, ranking(engine.attribute(pairs).edges.numpy())
    jobs = {"discovery": [], "curve of 10 sizes": [("patch_in", own, [*CURVE_SIZES, len(graph)])]}
    if options.study:
        shuffled = np.random.default_rng(0).permutation(len(graph))
        output = own[own >= graph.first_edges[-1]]
        rankings = (own, STUDY_SIZES), (shuffled, STUDY_SIZES), (output, [10, 30, 65, len(output)])
        jobs["a relation's curves"] = [(p, *ranked) for p in PROTOCOLS for ranked in rankings]
    ours = {job: run_ours(engine, pairs, curves) for job, curves in jobs.items()}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    prefix = prefix_seconds(model, engine, pairs)

    # By default the peer needs ten minutes for a relation's curves.
    wanted = [(j, m) for j in jobs for m in options.modes if len(jobs[j]) < 2 or m != "defaults"]
    tasks = [
        {
            "pairs": pairs,
            "batch_sizes": options.batch_sizes if mode == "defaults" else [],
            "curves": [(p, graph.edge_names(edges), sizes) for p, edges, sizes in jobs[job]],
        }
        for job, mode in wanted
    ]
    rows, name = [], options.model.removeprefix("openai-community/")
    replies = run_peer(options.peer_python, "auto_circuit_peer.py", {"model": name, "tasks": tasks})
    for (job, mode), reply in zip(wanted, replies, strict=True):
        (seconds, values), theirs = ours[job], reply["values"]
        error = abs(
            values - (theirs if jobs[job] else [theirs[n] for n in graph.edge_names()])
        ).max()
        if not error < (1e-3 if jobs[job] else 1e-4):
            raise SystemExit(f"{job}, {mode}: the results differ by {error:.2g}.")
        times = f"{reply['seconds']:.2f}", f"{seconds:.2f}", f"{reply['seconds'] / seconds:.1f}"
        rows.append((job, f"{mode}, batch {reply['batch_size']}", *times, f"{error:.0e}"))
    tokens = np.mean([len(pair.original) for pair in pairs])
    title = f"{options.model}, {len(pairs)} pairs of {tokens:.0f} tokens"
    print_table(title, ["Job", "auto-circuit", "Its seconds", "Ours", "Ratio", "Error"], rows)
    say(f"Our peak memory: {peak:.2f} GB.")
    say("A bare prefix pass: {:.2f} s through transformers, {:.2f} s through cudr.".format(*prefix))


if __name__ == "__main__":
    main()
