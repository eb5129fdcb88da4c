"""How near each hot path comes to this CPU's peak for matrix products, in float32.

python benchmarks/peak.py [--models M...]

A path near the peak can get faster only by doing fewer products.
"""

import argparse
from types import SimpleNamespace

import torch
from patching import CURVE_SIZES, better_of_two, load_pairs
from torch.utils.flop_counter import FlopCounterMode

from cudr.causality.beam_search import diverse_beam_search
from cudr.causality.decoding import Decoding
from cudr.causality.generation.scoring import log_probabilities
from cudr.causality.generation.steppers import SteppedModel
from cudr.circuits.engine.engine import Engine
from cudr.circuits.methods.mask_batches import MaskBatches
from cudr.circuits.objective import task_loss
from cudr.circuits.statistics.selection import ranking
from cudr.console import print_table
from cudr.datamodules.causality import CausalityDataModule
from cudr.held_model import HeldModel
from cudr.nn.linear import linear
from cudr.pairs.types import PairBatch

MODELS = ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"]


def onednn_operations(x, weight, *_, out_shape, **__):
    return 2 * x.numel() * out_shape[-1]


def rate(work):
    """Seconds, and the operations of its matrix products a second."""
    mapping = {torch.ops.mkldnn._linear_pointwise: onednn_operations}
    seconds, _ = better_of_two(work)  # first, so that what it keeps is not counted either
    with FlopCounterMode(display=False, custom_mapping=mapping) as counter:
        work()
    return seconds, counter.get_total_flops() / seconds


def jobs_of(name):
    held = HeldModel.of(name)
    model = held.load()
    pairs = load_pairs(SimpleNamespace(pairs=None, seed=0), held.pair_tokenizer)[:16]
    engine, stepped = Engine(model), SteppedModel(model)
    order = engine.graph.connected_order(ranking(engine.attribute(pairs).edges.numpy()), True)
    design = CausalityDataModule(experiment=1, name_pairs=1).stimuli
    prompts = held.tokenizer([item.prompt for item in design])["input_ids"]
    batches = MaskBatches(engine, pairs, 16)

    def anew(work, *arguments):
        engine.forget()
        work(pairs, *arguments)

    def training_step():
        with torch.enable_grad():
            task_loss(model, PairBatch(pairs[:8]))[0].backward()

    return {
        "discovery": lambda: anew(engine.attribute),
        "a curve": lambda: anew(engine.evaluate, [("keep_only", order[:k]) for k in CURVE_SIZES]),
        "a mask step": lambda: batches.loss_gradient(0, order[:2000], batches.ones(2000) / 2, 1),
        "beam search": lambda: diverse_beam_search(
            stepped, prompts[:16], Decoding(), best_only=True
        ),
        "scoring": lambda: log_probabilities(stepped, [(p, p[:4]) for p in prompts]),
        "fine-tuning, without the optimizer": training_step,
    }


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=MODELS)
    square = torch.randn(2048, 2048)
    peak = max(rate(lambda f=f: f(square, square))[1] for f in (linear, torch.matmul))
    rows = [
        (name.rpartition("/")[2], job, f"{seconds:.2f}", f"{reached / peak:.0%}")
        for name in parser.parse_args().models
        for job, work in jobs_of(name).items()
        for seconds, reached in [rate(work)]
    ]
    title = f"Peak: {peak / 1e9:.0f} GFLOPS, threads: {torch.get_num_threads()}"
    print_table(title, ["Model", "Job", "Seconds", "Share of the peak"], rows)


if __name__ == "__main__":
    main()
