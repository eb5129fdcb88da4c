"""Samples for the control tasks and the bias probe."""

import random
from collections.abc import Sequence

from cudr.discourse.controls import bias_items, control_pairs
from cudr.discourse.task.prompts import Choice, CudrEncoder
from cudr.files.storage import fingerprint
from cudr.pairs.tokenizing import PairTokenizer
from cudr.pairs.types import BIAS, CONTROL, PromptPair, Sample, Task, sample_of


def control_samples(
    name: str, tokenizer: PairTokenizer, sizes: tuple[int, int], repeats: int, seed: int
) -> tuple[list[Sample], list[Sample]]:
    task = Task(f"{CONTROL}/{name}", CONTROL, name)
    return halved_samples(task, control_pairs(name), tokenizer, sizes, repeats, seed)


def halved_samples(
    task: Task,
    pairs: Sequence[PromptPair],
    tokenizer: PairTokenizer,
    sizes: tuple[int, int],
    repeats: int,
    seed: int,
) -> tuple[list[Sample], list[Sample]]:
    """Discovery and evaluation samples from halves of the clusters, halved anew for each repeat."""
    samples: tuple[list[Sample], list[Sample]] = [], []
    for repeat in range(repeats):
        generator = random.Random(fingerprint(seed, task.name, repeat))
        clusters = sorted({pair.cluster or pair.clean for pair in pairs})
        first = set(generator.sample(clusters, len(clusters) // 2))
        shuffled = generator.sample(pairs, len(pairs))
        for found, size, is_first in zip(samples, sizes, (True, False), strict=True):
            half = [p for p in shuffled if ((p.cluster or p.clean) in first) == is_first][:size]
            clusters = [pair.cluster or pair.clean for pair in half]
            found.append(sample_of(task, repeat, tokenizer.pairs(half), clusters, half))
    return samples


def bias_samples(encode: CudrEncoder, repeats: int) -> list[Sample]:
    """The biased sentence is the counterfactual run, into which the unrelated one is patched."""
    items, samples = bias_items(), []
    for bias in dict.fromkeys(item.bias for item in items):
        chosen = [item for item in items if item.bias == bias]
        for repeat in range(repeats):
            choices = [
                Choice(
                    *(item.unrelated_arg1, "", item.unrelated_arg2),
                    *(item.arg1, "", item.arg2),
                    option_first=(index + repeat) % 2 == 0,
                    where=f"bias item {index + 1} on {bias}",
                )
                for index, item in enumerate(chosen)
            ]
            task, clusters = Task(f"{BIAS}/{bias}", BIAS, bias), [item.arg1 for item in chosen]
            samples.append(sample_of(task, repeat, encode(choices), clusters, choices))
    return samples
