"""Knock-outs of all heads, and the head tables, beside TransformerLens, with equal results.

python benchmarks/heads.py --peer-python .venv-peers/bin/python [--pairs FILE]
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from patching import better_of_two, load_pairs
from peers import run_peer

from cudr.circuits.engine.engine import Engine
from cudr.console import print_table
from cudr.models import load_model, load_tokenizer
from cudr.pairs.tokenizing import PairTokenizer

MODEL = "openai-community/gpt2"


def knock_outs(engine, pairs, heads):
    """The logit difference with each head's counterfactual output."""
    engine.forget()
    circuits = [("knock_out", head) for head in heads[:, None]]
    return engine.evaluate_nodes(pairs, circuits)[2:, :, 0].mean(1)


def tables(engine, pairs, heads):
    """Each head's direct effect, and then its attention from the last token to the first."""
    engine.forget()
    direct = engine.exact_effects(pairs, engine.graph.first_edges[-1] + heads)
    return torch.cat([direct, engine.attention(pairs)[..., 0].mean(1)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--pairs", type=Path, help="a file of pairs, in place of CuDR")
    parser.add_argument("--count", type=int, default=8, help="of pairs")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    model = load_model(MODEL)
    pairs = load_pairs(options, PairTokenizer(load_tokenizer(MODEL), model.config))[: options.count]
    engine = Engine(model)
    heads = np.flatnonzero([name.startswith("A") for name in engine.graph.writer_names])
    ours = {
        job.__name__: better_of_two(lambda job=job: job(engine, pairs, heads))
        for job in (knock_outs, tables)
    }
    rows = []
    for job, mode, seconds, values in run_peer(
        options.peer_python, "heads_peer.py", {"pairs": pairs}
    ):
        own_seconds, own = ours[job]
        if not (error := abs(own.numpy() - values).max()) < 1e-3:
            raise SystemExit(f"{job}, {mode}: the results differ by {error:.2g}.")
        times = f"{seconds:.2f}", f"{own_seconds:.2f}", f"{seconds / own_seconds:.1f}"
        rows.append((job, mode, *times, f"{error:.0e}"))
    title = f"GPT-2, {len(pairs)} pairs, threads: {torch.get_num_threads()}"
    print_table(title, ["Job", "TransformerLens", "Its seconds", "Ours", "Ratio", "Error"], rows)


if __name__ == "__main__":
    main()
