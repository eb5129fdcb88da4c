"""What each head and MLP does in a task: its effects, and where it looks."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cudr.circuits.engine.engine import Engine
from cudr.circuits.graph import Edges, Graph
from cudr.circuits.results import (
    CHECKED_PAIRS,
    EXAMPLES,
    METRIC,
    ORIGINAL_RUN,
    PLAIN_RUNS,
    TaskResult,
)
from cudr.circuits.statistics.selection import top
from cudr.pairs.spans import token_spans
from cudr.pairs.types import Sample

_STRONGEST = 8


def knocked_out_nodes(graph: Graph, result: TaskResult, count: int | None, tasks: int) -> Edges:
    """Each costs a forward pass. So by default: all for one task, and else those that are drawn."""
    if count is None and tasks > 1:
        return graph.nodes_in(result.shown_edges())
    return graph.nodes_in(result.ranking())[:count]


def node_effects(engine: Engine, sample: Sample, knocked_out: Edges) -> Tensor:
    """[2, writers]: the effect of each one's edge to the output, and what is lost without it.

    The second is NaN but for `knocked_out` and, with any, the nodes of the strongest direct effect.
    """
    pairs, graph = sample.pairs[:CHECKED_PAIRS], engine.graph
    direct = engine.exact_effects(pairs, np.arange(graph.first_edges[-1], len(graph)))
    strongest = 1 + top(direct[1:].numpy(), min(_STRONGEST, len(knocked_out)))  # not the embedding
    knocked_out = np.union1d(knocked_out, strongest)
    metric = engine.evaluate_nodes(pairs, [("knock_out", node) for node in knocked_out[:, None]])
    lost = torch.full_like(direct, torch.nan)
    drops = (metric[ORIGINAL_RUN] - metric[PLAIN_RUNS:])[..., METRIC]
    lost[knocked_out.tolist()] = drops.mean(1)
    return torch.stack([direct, lost])


def attention_fields(engine: Engine, sample: Sample, tokenizer: Any) -> dict[str, Any]:
    """The fields of a `TaskResult` on where each head looks from the original's last token."""
    pairs, names = sample.pairs[:CHECKED_PAIRS], _spans(sample)[:CHECKED_PAIRS]
    weights = engine.attention(pairs).float().numpy()  # [all heads, pairs, tokens]
    spans = list(dict.fromkeys(name for each in names for name in each))
    in_span = np.zeros((*weights.shape[1:], len(spans)), np.float32)
    for row, each in zip(in_span, names, strict=True):
        row[np.arange(len(each)), list(map(spans.index, each))] = 1
    examples = [
        {
            "tokens": [tokenizer.decode([token]) for token in pair.original],
            "spans": each,
            "answer": tokenizer.decode(pair.answers[:1]),
            "wrong_answer": tokenizer.decode(pair.wrong_answers[:1]),
        }
        for pair, each in zip(pairs[:EXAMPLES], names, strict=False)
    ]
    longest = max(len(pair.original) for pair in pairs[:EXAMPLES])
    return {
        "spans": spans,
        "attention": np.einsum("hbt,bts->hs", weights, in_span) / len(pairs),
        "examples": examples,
        "example_attention": weights[:, :EXAMPLES, :longest].copy(),
    }


def position_spans(samples: Sequence[Sample], count: int) -> list[str]:
    """The spans at each of `count` distances from the prompts' end, the commonest first."""
    prompts = [names[::-1] for sample in samples for names in _spans(sample)]
    found = (Counter(names[at] for names in prompts if at < len(names)) for at in range(count))
    return [" or ".join(name for name, _ in names.most_common()) for names in found]


def _spans(sample: Sample) -> list[list[str]]:
    named = sample.spans or [()] * len(sample.pairs)
    return list(map(token_spans, sample.pairs, named, strict=True))
