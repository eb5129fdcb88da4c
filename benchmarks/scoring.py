"""Surprisal beside minicons, on the CPU in float32, with equal results.

python benchmarks/scoring.py --peer-python PATH_OF_A_PYTHON_WITH_MINICONS
"""

import argparse
import math
import time

import torch
from peers import run_peer

from cudr.causality.generation.scoring import score
from cudr.causality.generation.steppers import SteppedModel
from cudr.console import print_table, say
from cudr.datamodules.causality import CausalityDataModule
from cudr.datamodules.scoring import ScoringDataModule
from cudr.held_model import HeldModel

# What follows each of the design's prompts: two pronouns, or two clauses that share no token.
CONTINUATIONS = {
    "pronouns": ["she", "he"],
    "clauses": ["she had told a good story.", "he was always so very kind."],
}
TOLERANCE = 0.002  # bits


def ours(held, rows, clock):
    """From the texts to their surprisal, as the peer's time is."""
    stepped = SteppedModel(held.load())
    warm_up = ScoringDataModule(rows[:2], prompting="foundation").prepare_for(held)
    score(stepped, next(iter(warm_up.predict_dataloader())))
    start = clock()
    data = ScoringDataModule(rows, prompting="foundation").prepare_for(held)
    found = dict(entry for batch in data.predict_dataloader() for entry in score(stepped, batch))
    return clock() - start, [-sum(found[row]) / math.log(2) for row in range(len(rows))]


def compare(options, name, workload):
    design = CausalityDataModule(experiment=1, name_pairs=options.name_pairs).stimuli
    texts = CONTINUATIONS[workload]
    rows = [{"prompt": item.prompt, "continuation": text} for item in design for text in texts]
    clock = {"wall": time.perf_counter, "cpu": time.process_time}[options.clock]
    seconds, bits = ours(HeldModel.of(name), rows, clock)

    job = {"model": name, "rows": rows, "batch_sizes": options.batch_sizes}
    runs = run_peer(options.peer_python, "scoring_peer.py", job)
    times = ", ".join(f"{run[options.clock]:.2f} s at batch {run['batch_size']}" for run in runs)
    say(f"{name}, {workload}, peer: {times}")
    gap = max(abs(a - b) for run in runs for a, b in zip(bits, run["bits"], strict=True))
    if gap > TOLERANCE:
        raise SystemExit(f"{name}: the surprisals differ by up to {gap:.4f} bits.")
    peer = min(run[options.clock] for run in runs)
    figures = f"{peer:.2f}", f"{seconds:.2f}", f"{peer / seconds:.1f}", f"{gap:.0e}"
    return name, workload, len(rows), *figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--models", nargs="+", default=["openai-community/gpt2"])
    parser.add_argument("--name-pairs", type=int, default=1)
    parser.add_argument(
        "--batch-sizes", type=int, nargs="+", default=[16, 64, 256], help="the peer's"
    )
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall")
    options = parser.parse_args()
    print_table(
        f"Seconds ({options.clock}, threads: {torch.get_num_threads()})",
        (
            "model",
            "continuations",
            "rows",
            "peer at its best",
            "cudr",
            "times faster",
            "largest gap",
        ),
        [compare(options, name, workload) for name in options.models for workload in CONTINUATIONS],
    )


if __name__ == "__main__":
    main()
