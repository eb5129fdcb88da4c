"""Seconds and peak memory on a GPU, for random models of the real sizes. Nothing is downloaded.

python benchmarks/gpu.py
"""

import argparse
import time

import numpy as np
import torch
from transformers import AutoModelForCausalLM, GPT2Config, LlamaConfig

from cudr.causality.beam_search import diverse_beam_search
from cudr.causality.decoding import Decoding
from cudr.circuits.engine.engine import Engine
from cudr.circuits.options import PROTOCOLS
from cudr.circuits.statistics.selection import ranking
from cudr.console import print_table
from cudr.pairs.types import TokenPair

LLAMA = {"intermediate_size": 14336, "num_key_value_heads": 8, "vocab_size": 128256}
MODELS = {
    "gpt2-medium": (GPT2Config(n_embd=1024, n_layer=24, n_head=16), torch.float32),
    "llama-8b": (LlamaConfig(**LLAMA), torch.bfloat16),
    "tiny": (GPT2Config(n_embd=32, n_layer=2, n_head=2), torch.float32),
}
SIZES = [10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000]


def measure(name, device):
    config, dtype = MODELS[name]
    with device:
        model = AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
    # The shape of CuDR: a shared instruction, 48 tokens of each pair's own, a connective of three.
    tokens = np.random.default_rng(0).integers(1, 1000, (32, 54)).tolist()
    starts = [[*range(14), *row[:48]] for row in tokens]
    pairs = [
        TokenPair(s + t[48:51], s + t[51:], [1], [2]) for s, t in zip(starts, tokens, strict=True)
    ]
    engine = Engine(model)
    best = ranking(engine.attribute(pairs).edges.numpy())
    jobs = {"discovery, 32 pairs": lambda: engine.attribute(pairs)}
    for protocol in PROTOCOLS:
        circuits = [(protocol, best[:size]) for size in SIZES]
        jobs[f"{protocol}, 10 sizes"] = lambda circuits=circuits: engine.evaluate(pairs, circuits)
    prompts = [row[:6] for row in tokens]
    jobs["beam search, 32 prompts"] = lambda: diverse_beam_search(model, prompts, Decoding())
    for job, work in jobs.items():
        for _ in range(2):  # the first run warms up
            engine.forget()
            if device.type == "cuda":
                torch.cuda.reset_peak_memory_stats()
            start = time.perf_counter()
            work()  # each job ends by copying its result to the host
            seconds = time.perf_counter() - start
        peak = f"{torch.cuda.max_memory_allocated() / 1e9:.1f}" if device.type == "cuda" else "–"
        yield name, job, f"{seconds:.2f}", peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["gpt2-medium", "llama-8b"])
    parser.add_argument("--device", type=torch.device, default="cuda")
    options = parser.parse_args()
    on_gpu = options.device.type == "cuda"
    if on_gpu and not torch.cuda.is_available():
        raise SystemExit("There is no GPU. To try the script: --device cpu --models tiny")
    rows = [row for name in options.models for row in measure(name, options.device)]
    title = torch.cuda.get_device_name() if on_gpu else "CPU"
    print_table(title, ["Model", "Job", "Seconds", "Peak GB"], rows)


if __name__ == "__main__":
    main()
