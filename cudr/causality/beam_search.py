"""Diverse beam search with early stopping, equal to that of transformers 4.55.4.

1. Each group starts with one beam. At each step the groups choose in order. A candidate scores its
   beam's sum + its log-probability - the penalty for each earlier beam that took its token.
2. An end token ranked within the group's size joins the group's pool, and a lower one is dropped.
   A group with a full pool is done. From the next step on, its beams count as taking the pad token.
3. At the length limit open beams join the pools, and all hypotheses are ranked together.

The model runs once for each distinct open beam. The few tokens of a row that can win come to the
host in one transfer a step, which also tells which rows go on.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from cudr.causality.decoding import Decoding
from cudr.causality.generation.steppers import SteppedModel, Stepper, Stops, require_numbers

Tokens = tuple[int, ...]
Options = list[tuple[int, float]]  # the likeliest next tokens, with their log-probabilities
_BLOCK = 128


class Hypothesis(NamedTuple):
    score: float
    tokens: Tokens  # without the prompt, with the end token if there is one


@torch.inference_mode()
def diverse_beam_search(
    model: Any,
    prompts: Sequence[Sequence[int]],
    decoding: Decoding,
    new_tokens: int | None = None,
    stops: Stops | None = None,
    best_only: bool = False,
    least_tokens: int | None = None,
) -> list[list[Hypothesis]]:
    """Each prompt's hypotheses, best first.

    Args:
        model: A Hugging Face causal model or, to prepare it once for many calls, a SteppedModel.
        prompts: Token numbers.
        decoding: The beams, groups and penalties.
        new_tokens: The longest continuation. By default that of `decoding`.
        stops: The end and pad tokens. By default the model's own.
        best_only: Find the same best hypothesis alone, with less work.
        least_tokens: No end token comes before so many others. By default that of `decoding`.
    """
    stepped = SteppedModel.of(model)
    limit, stops = new_tokens or decoding.new_tokens(), stops or stepped.stops
    least = decoding.least_tokens() if least_tokens is None else least_tokens
    searches = [_Search(decoding, stops, (least, limit), best_only) for _ in prompts]
    # The penalty lowers fewer than num_beams tokens, and end tokens do not go on.
    width = decoding.num_beams + len(stops.eos)
    for stepper, members in stepped.steppers(prompts, limit - 1, decoding.num_beams):
        _run(stepper, [prompts[i] for i in members], [searches[i] for i in members], width)
    return [search.ranked()[: 1 if best_only else None] for search in searches]


def _run(
    stepper: Stepper, prompts: Sequence[Sequence[int]], searches: Sequence[_Search], width: int
) -> None:
    rows: list[dict[Tokens, int]] = [{(): row} for row in range(len(prompts))]
    options = _likeliest(stepper.start(prompts), width)
    while True:
        parents: list[int] = []
        tokens: list[int] = []
        for index, search in enumerate(searches):
            before, rows[index] = rows[index], {}
            if before:
                search.advance({beam: options[row] for beam, row in before.items()})
            for beam in search.open_beams():
                rows[index][beam] = len(tokens)
                parents.append(before[beam[:-1]])
                tokens.append(beam[-1])
        if not tokens:
            return
        options = _likeliest(stepper.extend(parents, tokens), width)


def _likeliest(logits: Tensor, count: int) -> list[Options]:
    scores = logits.float().contiguous()
    # On a CPU, fresh memory of this size costs more than the softmax itself.
    scores = torch.log_softmax(scores, -1, out=scores if scores.is_cpu else None)
    rows, vocabulary = scores.shape
    ids = torch.arange(vocabulary, device=scores.device).expand(rows, -1)
    if (blocks := vocabulary // _BLOCK) > count:
        # The best tokens lie in the blocks with the highest maxima, which are far cheaper to find.
        peaks = scores.unfold(1, _BLOCK, _BLOCK).amax(-1)
        chosen = peaks.topk(count).indices[..., None] * _BLOCK + ids[0, :_BLOCK]
        ids = torch.cat([chosen.flatten(1), ids[:, blocks * _BLOCK :]], dim=1)
    values, places = scores.gather(1, ids).topk(min(count, vocabulary))
    on_host = torch.stack([ids.gather(1, places).float(), values]).cpu()
    require_numbers(on_host)
    pairs = zip(on_host[0].long().tolist(), on_host[1].tolist(), strict=True)
    return [list(zip(*pair, strict=True)) for pair in pairs]


class _Search:
    """The groups of one prompt. An open beam is a Hypothesis whose score is still a sum."""

    def __init__(
        self, decoding: Decoding, stops: Stops, lengths: tuple[int, int], best_only: bool
    ) -> None:
        self.decoding, self.stops, self.best_only = decoding, stops, best_only
        self.least, self.limit = lengths
        self.size = decoding.num_beams // decoding.num_beam_groups
        self.groups = [[Hypothesis(0.0, ())] for _ in range(decoding.num_beam_groups)]
        self.pools: list[list[Hypothesis]] = [[] for _ in self.groups]
        self.length = 0
        self.best = -math.inf

    def open_beams(self) -> list[Tokens]:
        return list(dict.fromkeys(beam.tokens for group in self.groups for beam in group))

    def ranked(self) -> list[Hypothesis]:
        return sorted((found for pool in self.pools for found in pool), reverse=True)

    def advance(self, options: Mapping[Tokens, Options]) -> None:
        self.length += 1
        taken: dict[int | None, int] = {}
        for group, pool in zip(self.groups, self.pools, strict=False):
            group[:] = self._choose(group, pool, options, taken)
            tokens: list[int | None] = [beam.tokens[-1] for beam in group]
            for token in tokens or [self.stops.pad] * self.size:
                taken[token] = taken.get(token, 0) + 1
            if len(pool) == self.size:
                group.clear()
            elif self.length == self.limit:
                while group:
                    self._finish(group.pop(), pool)
        # Only later groups feel a group's choices, so the last can go once it cannot win.
        while self.best_only and self.groups and not any(map(self._can_win, self.groups[-1])):
            self.groups.pop()

    def _choose(
        self,
        group: list[Hypothesis],
        pool: list[Hypothesis],
        options: Mapping[Tokens, Options],
        taken: Mapping[int | None, int],
    ) -> list[Hypothesis]:
        penalty = self.decoding.diversity_penalty
        too_early = self.stops.eos if self.length <= self.least else ()
        candidates = [
            (total + score - penalty * taken.get(token, 0), token, tokens)
            for total, tokens in group
            for token, score in options[tokens]
            if token not in too_early
        ]
        chosen: list[Hypothesis] = []
        for rank, (total, token, tokens) in enumerate(sorted(candidates, reverse=True)):
            if token not in self.stops.eos:
                chosen.append(Hypothesis(total, (*tokens, token)))
            elif rank < self.size:
                self._finish(Hypothesis(total, (*tokens, token)), pool)
            if len(chosen) == self.size:
                break
        return chosen

    def _finish(self, beam: Hypothesis, pool: list[Hypothesis]) -> None:
        score = beam.score / self.length**self.decoding.length_penalty
        pool[:] = sorted([*pool, Hypothesis(score, beam.tokens)], reverse=True)[: self.size]
        self.best = max(self.best, score)

    def _can_win(self, beam: Hypothesis) -> bool:
        """A sum only falls, so its best case is to stay as it is until the kindest length."""
        length = self.limit if self.decoding.length_penalty > 0 else self.length
        return beam.score / math.pow(length, self.decoding.length_penalty) >= self.best
