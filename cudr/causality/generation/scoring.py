"""The probability of given tokens after a prompt: surprisal, and preferences among words.

All texts of a call go into one trie, so a shared beginning runs once. Only the places where a
given token follows get logits.
"""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import torch
from torch import Tensor

from cudr.causality.generation.steppers import SteppedModel, of_equal_length, require_numbers
from cudr.nn.packed import trie_states
from cudr.nn.transformer import Transformer
from cudr.nn.trie import Trie
from cudr.pairs.types import shared_length

Tokens = Sequence[int]
Continued = tuple[Tokens, Tokens]  # a prompt, and the tokens that follow it
CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 1024, 8192
_LOGIT_ROWS = 256  # logits are large, so they are made for this many places at a time


class Options(NamedTuple):
    """A prompt and some words that may follow it."""

    prompt: Tokens
    words: Sequence[Tokens]


class ScoreBatch(NamedTuple):
    """There may be no rows."""

    rows: Sequence[int]  # places in the whole input
    texts: Sequence[Continued]


class Score(NamedTuple):
    row: int
    log_probabilities: list[float]  # natural logarithms, one for each token of the continuation


def scoring_batches(
    texts: Sequence[Continued], on_cpu: bool = True, most_rows: int | None = None
) -> list[list[int]]:
    """The texts' numbers, so that those that begin alike stand together and batches cost alike."""
    inputs = [[*prompt, *continuation[:-1]] for prompt, continuation in texts]
    batches: list[list[int]] = []
    room = 0
    for row in sorted(range(len(texts)), key=inputs.__getitem__):
        if room <= 0 or len(batches[-1]) == most_rows:
            batches.append([])
            room = CPU_BATCH_TOKENS if on_cpu else GPU_BATCH_TOKENS
        shared = shared_length(inputs[batches[-1][-1]], inputs[row]) if batches[-1] else 0
        room -= len(inputs[row]) - shared
        batches[-1].append(row)
    return batches


def score(model: Any, batch: ScoreBatch) -> list[Score]:
    return list(map(Score, batch.rows, log_probabilities(model, batch.texts), strict=True))


def preferences(model: Any, choices: Sequence[Options]) -> list[float]:
    """Each first word's share of its words' probability. A word counts with all its tokens."""
    texts = [(prompt, word) for prompt, words in choices for word in words]
    totals = map(sum, log_probabilities(model, texts))
    return [
        torch.tensor(list(islice(totals, len(words))), dtype=torch.float64).softmax(0)[0].item()
        for _, words in choices
    ]


@torch.inference_mode()
def log_probabilities(model: Any, texts: Sequence[Continued]) -> list[list[float]]:
    """Those of each continuation's tokens. `model` is a Hugging Face model or a SteppedModel."""
    found: list[float] = []
    if filled := [text for text in texts if text[1]]:
        stepped = SteppedModel.of(model)
        described = stepped.transformer
        values = _in_trie(described, filled) if described else _one_by_one(stepped, filled)
        require_numbers(values := values.cpu())
        found = values.tolist()
    rest = iter(found)
    return [list(islice(rest, len(continuation))) for _, continuation in texts]


def _in_trie(transformer: Transformer, texts: Sequence[Continued]) -> Tensor:
    inputs = [(*prompt, *continuation[:-1]) for prompt, continuation in texts]
    distinct = sorted(set(inputs))
    trie = Trie(distinct)
    paths = dict(zip(distinct, trie.paths, strict=True))
    # Each token to be scored, with the node whose logits predict it.
    nodes, tokens = torch.tensor(
        [
            place
            for key, (prompt, continuation) in zip(inputs, texts, strict=True)
            for place in zip(paths[key][len(prompt) - 1 :], continuation, strict=True)
        ]
    ).T
    wanted, rows = nodes.unique(return_inverse=True)
    states = trie_states(transformer, trie, wanted.tolist())
    order = rows.argsort()
    counts = (rows // _LOGIT_ROWS).bincount().tolist()
    places = torch.stack([rows % _LOGIT_ROWS, tokens], dim=1)[order].to(states.device)
    parts = [
        _picked(transformer.unembed(some), *own.T)
        for some, own in zip(states.split(_LOGIT_ROWS), places.split(counts), strict=True)
    ]
    return torch.cat(parts).cpu()[order.argsort()]


def _one_by_one(stepped: SteppedModel, texts: Sequence[Continued]) -> Tensor:
    """For a model without a description: each distinct text runs whole, with equally long ones."""
    owners: dict[tuple[int, ...], list[int]] = {}
    for index, (prompt, continuation) in enumerate(texts):
        owners.setdefault((*prompt, *continuation[:-1]), []).append(index)
    inputs, device, found = list(owners), stepped.model.device, {}
    for members in of_equal_length(inputs):
        size = max(1, 4 * _LOGIT_ROWS // len(inputs[members[0]]))
        for start in range(0, len(members), size):
            batch = [inputs[member] for member in members[start : start + size]]
            logits = stepped.run(torch.tensor(batch, device=device), use_cache=False).logits
            for key, own in zip(batch, logits, strict=True):
                for index in owners[key]:
                    tokens = torch.tensor(texts[index][1], device=device)
                    rows = torch.arange(len(tokens), device=device)
                    found[index] = _picked(own[-len(tokens) :].float().clone(), rows, tokens)
    return torch.cat([found[index] for index in range(len(texts))])


def _picked(logits: Tensor, rows: Tensor, tokens: Tensor) -> Tensor:
    """It overwrites `logits`: on a CPU, fresh memory of that size costs more than the softmax."""
    return torch.log_softmax(logits, -1, out=logits if logits.is_cpu else None)[rows, tokens]
