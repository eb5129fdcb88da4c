"""Fine-tuning steps beside a plain transformers loop on the same pairs, with equal losses.

python benchmarks/fine_tuning.py
"""

import argparse
import time
from itertools import islice

import torch
import torch.nn.functional as F

from cudr.circuits.objective import task_loss
from cudr.console import print_table
from cudr.datamodules.discourse import CudrDataModule
from cudr.discourse.task.corpus import BUNDLED_CORPUS
from cudr.models import load_model
from cudr.nn.precision import has_fast_bfloat16


def plain_loss(model, batch):
    """Both prompts of each pair as rows of one padded batch, with logits at the end alone."""
    prompts = [prompt for pair in batch.pairs for prompt in pair[:2]]
    targets = torch.tensor([answers[0] for pair in batch.pairs for answers in pair[2:]])
    width = max(map(len, prompts))
    tokens = torch.tensor([[0] * (width - len(prompt)) + prompt for prompt in prompts])
    mask = torch.arange(width, 0, -1) <= torch.tensor([len(prompt) for prompt in prompts])[:, None]
    positions = (mask.cumsum(1) - 1).clamp(min=0)
    output = model(
        tokens, attention_mask=mask, position_ids=positions, logits_to_keep=1, use_cache=False
    )
    return F.cross_entropy(output.logits[:, 0].float(), targets)


def our_loss(model, batch):
    return task_loss(model, batch)[0]


def train(name, loss_of, batches, bfloat16):
    """Seconds a step after the first, and the losses. Both sides freeze the embeddings."""
    model = load_model(name)
    for module in model.modules():
        if isinstance(module, torch.nn.Embedding):
            module.requires_grad_(False)
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer, losses, ends = torch.optim.AdamW(trained, 1e-5, fused=True), [], []
    for batch in batches:
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            loss = loss_of(model, batch)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        ends.append(time.perf_counter())
    return (ends[-1] - ends[0]) / (len(ends) - 1), torch.tensor(losses)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="openai-community/gpt2")
    parser.add_argument("--steps", type=int, default=4)
    options = parser.parse_args()
    data = CudrDataModule(BUNDLED_CORPUS, controls=[], repeats=1, accuracy_pairs=0)
    data.prepare_for(options.model)
    batches = list(islice(data.fine_tuning_loader(), options.steps))
    rows = []
    kinds = [("float32", False, 1e-3), ("bfloat16", True, 0.1)]
    # A CPU without bfloat16 products would emulate them, on both sides, for many minutes.
    for label, bfloat16, tolerance in kinds[: 1 + has_fast_bfloat16(torch.device("cpu"))]:
        (theirs, expected), (ours, losses) = (
            train(options.model, loss_of, batches, bfloat16) for loss_of in (plain_loss, our_loss)
        )
        torch.testing.assert_close(losses, expected, rtol=tolerance, atol=0)
        rows.append((label, f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.1f}"))
    print_table("Seconds a step of 16 pairs", ["Products", "transformers", "Ours", "Ratio"], rows)


if __name__ == "__main__":
    main()
