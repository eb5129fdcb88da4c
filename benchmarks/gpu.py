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
from cudr.causality.generation.scoring import log_probabilities
from cudr.causality.generation.steppers import SteppedModel
from cudr.circuits.engine.engine import Engine
from cudr.circuits.methods.mask_batches import MaskBatches
from cudr.circuits.options import PROTOCOLS
from cudr.console import print_table
from cudr.pairs.types import TokenPair

LLAMA = {"intermediate_size": 14336, "num_key_value_heads": 8, "vocab_size": 128256}
MODELS = {
    "gpt2-medium": (GPT2Config(n_embd=1024, n_layer=24, n_head=16), torch.float32),
    "gpt2-medium-bf16": (GPT2Config(n_embd=1024, n_layer=24, n_head=16), torch.bfloat16),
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
    engine, prompts = Engine(model), [row[:6] for row in tokens]
    # Random edges, since scoring them first would warm the device up.
    order = np.random.default_rng(0).permutation(len(engine.graph))
    order = engine.graph.connected_order(order, True)
    jobs = {"discovery, 32 pairs": lambda: engine.attribute(pairs)}
    for protocol in PROTOCOLS:
        circuits = [(protocol, order[:size]) for size in SIZES]
        jobs[f"{protocol}, 10 sizes"] = lambda circuits=circuits: engine.evaluate(pairs, circuits)

    @torch.no_grad()
    def mask_steps():
        batches, edges = MaskBatches(engine, pairs[:16], 16), order[:2000]
        for _ in range(10):
            batches.loss_gradient(0, edges, batches.ones(len(edges)) / 2, 1).cpu()

    stepped = SteppedModel(model)
    jobs["10 mask steps, 16 pairs"] = mask_steps
    jobs["beam search, 32 prompts"] = lambda: diverse_beam_search(stepped, prompts, Decoding())
    jobs["scoring, 32 texts"] = lambda: log_probabilities(stepped, [(t[:6], t[6:]) for t in tokens])
    for job, work in jobs.items():
        seconds = []
        for _ in range(2):  # the first run meets its kernels and shapes for the first time
            engine.forget()
            if device.type == "cuda":
                torch.cuda.reset_peak_memory_stats()
            start = time.perf_counter()
            work()  # each job ends by copying its result to the host
            seconds.append(f"{time.perf_counter() - start:.2f}")
        peak = f"{torch.cuda.max_memory_allocated() / 1e9:.1f}" if device.type == "cuda" else "–"
        yield name, job, *seconds, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS)[:-1])
    parser.add_argument("--device", type=torch.device, default="cuda")
    options = parser.parse_args()
    on_gpu = options.device.type == "cuda"
    if on_gpu and not torch.cuda.is_available():
        raise SystemExit("There is no GPU. To try the script: --device cpu --models tiny")
    rows = [row for name in options.models for row in measure(name, options.device)]
    title = torch.cuda.get_device_name() if on_gpu else "CPU"
    print_table(title, ["Model", "Job", "Cold seconds", "Warm", "Peak GB"], rows)


if __name__ == "__main__":
    main()
