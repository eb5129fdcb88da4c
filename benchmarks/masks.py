"""The time to a circuit that recovers 0.90 alone, beside auto-circuit's mask learning.

python benchmarks/masks.py --peer-python .venv-peers/bin/python --pairs FILE --size 200
python benchmarks/masks.py --peer-python .venv-peers/bin/python --weights DIR --size 487

Both sides learn on the same pairs, and cudr's engine tests both circuits on others. cudr runs to
its end with its defaults. The peer's time is that of its first snapshot that is good enough.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from patching import load_pairs
from peers import run_peer

from cudr.circuits.engine.engine import Engine
from cudr.circuits.methods.learned import Learned
from cudr.circuits.options import Analysis
from cudr.circuits.ranks import ALONE
from cudr.circuits.results import ENOUGH_RECOVERY, METRIC
from cudr.circuits.statistics.selection import ranking
from cudr.console import print_table, say
from cudr.held_model import HeldModel
from cudr.pairs.types import Sample, Task

MODEL = "openai-community/gpt2"
TRAINING_PAIRS = TEST_PAIRS = 96


def recoveries(engine, pairs, circuits):
    runs = [("keep_only", edges) for edges in (np.arange(0), *circuits)]
    _, full, empty, *kept = engine.evaluate(pairs, runs)[..., METRIC].mean(1).tolist()
    return [(value - empty) / (full - empty) for value in kept]


def run_ours(engine, pairs, size):
    sample = Sample(Task("benchmark"), 0, pairs, list(map(str, range(len(pairs)))), [])
    start = time.perf_counter()
    (scores,) = Learned(engine, Analysis(sizes=[size])).score_all([sample], ALONE)
    return time.perf_counter() - start, ranking(scores.edges)[:size]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--pairs", type=Path, help="a file of pairs, in place of CuDR")
    parser.add_argument("--weights", help="the folder of a fine-tuned GPT-2, which CuDR needs")
    parser.add_argument("--size", type=int, required=True, help="of the circuit, in edges")
    parser.add_argument("--patience", type=float, default=10, help="the peer's, in times ours")
    parser.add_argument("--rates", type=float, nargs="+", default=[0.3], help="the peer's")
    parser.add_argument("--penalty", type=float, default=0.5, help="the peer's, on the size")
    parser.add_argument("--target", default="kl_div", help="the peer's faithfulness target")
    parser.add_argument("--batch-size", type=int, default=8, help="the peer's")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    held = HeldModel.of(options.weights or MODEL)
    engine = Engine(held.load())
    # The peer can patch only prompts of one length.
    drawn = load_pairs(options, held.pair_tokenizer, 4 * (TRAINING_PAIRS + TEST_PAIRS))
    pairs = [pair for pair in drawn if pair and len(pair.original) == len(pair.counterfactual)]
    training, test = pairs[:TRAINING_PAIRS], pairs[TRAINING_PAIRS:][:TEST_PAIRS]
    ours, circuit = run_ours(engine, training, options.size)
    chance = np.random.default_rng(options.seed).permutation(len(engine.graph))[: options.size]
    own, of_chance = recoveries(engine, test, [circuit, chance])
    rows = [("cudr", f"{ours:.0f}", f"{own:.2f}", ""), ("random edges", "", f"{of_chance:.2f}", "")]

    numbers = {name: number for number, name in enumerate(engine.graph.edge_names())}
    settings = {name: vars(options)[name] for name in ("weights", "size", "penalty", "target")}
    by_tail = sorted(training, key=lambda pair: engine.cut(pair)[1])  # spares the peer padding
    job = settings | {"pairs": by_tail, "batch_size": options.batch_size}
    for rate in options.rates:
        limits = {"rate": rate, "seconds": options.patience * ours}
        snapshots = run_peer(options.peer_python, "masks_peer.py", job | limits)
        circuits = [np.array([numbers[name] for name in names]) for *_, names in snapshots]
        found = recoveries(engine, test, circuits)
        course = zip(snapshots, found, strict=True)
        say("; ".join(f"step {step}, {at:.0f} s: {r:.2f}" for (step, at, _), r in course))
        first = next((at for at, r in enumerate(found) if r >= ENOUGH_RECOVERY), None)
        seconds = snapshots[-1 if first is None else first][1]
        ratio = f"{'over ' * (first is None)}{seconds / ours:.1f}"
        ratio = ratio if own >= ENOUGH_RECOVERY else "none: cudr falls short"
        recovery = max(found) if first is None else found[first]
        rows.append((f"auto-circuit, rate {rate}", f"{seconds:.0f}", f"{recovery:.2f}", ratio))
    title = f"{options.size} edges, {len(test)} test pairs, threads: {torch.get_num_threads()}"
    print_table(title, ["Circuit", "Seconds", "Recovery", "Ratio"], rows)


if __name__ == "__main__":
    main()
