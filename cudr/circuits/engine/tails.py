"""The tails of a batch of pairs: the tokens from the first difference on, and their attention.

Before the first token that differs, both runs are equal and no edge carries a difference. That
prefix is run once and only its keys and values are kept.

Prompts of unequal length are aligned at their ends. The shorter one repeats the first token of its
tail, at the same position, and no other token attends to the repeats, so both runs are exactly the
model's own. Which tokens exist, and at which rotary angle, counts as written by the embedding: a
head's q and k follow the run that their edges from `Resid Start` carry. That is its `side`,
0 for the counterfactual and 1 for the original run.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cudr.nn.attention import rotate
from cudr.nn.packed import prefix_cache
from cudr.nn.parts import soft_capped, wide
from cudr.nn.transformer import Block, Transformer
from cudr.nn.uploads import uploaded
from cudr.pairs.types import TokenPair, shared_length

SIDES = COUNTERFACTUAL, ORIGINAL = 0, 1
# A hidden key may outscore all visible ones by so much that its exponential overflows.
_MAX_HIDDEN_LOGIT = 20.0


def cut(pair: TokenPair, share_prefix: bool = True) -> tuple[int, int]:
    """The lengths of a pair's prefix and tail. A first token that both share is always prefix."""
    prefix = shared_length(pair.original[:-1], pair.counterfactual[:-1])
    prefix = prefix if share_prefix else min(prefix, 1)
    return prefix, max(len(pair.original), len(pair.counterfactual)) - prefix


class Tails:
    def __init__(
        self, transformer: Transformer, pairs: Sequence[TokenPair], share_prefix: bool = True
    ) -> None:
        self.transformer = transformer
        starts, lengths = np.array([cut(pair, share_prefix) for pair in pairs]).T
        # A pair that differs from its first token on gets a prefix that its tail cannot see.
        prefixes = [
            pair.original[: max(start, 1)] for pair, start in zip(pairs, starts, strict=True)
        ]
        self.cache = prefix_cache(transformer, prefixes)

        column = np.arange(lengths.max())
        filled = column < lengths[:, None]  # [B, T]
        sizes = np.array([(len(p.counterfactual), len(p.original)) for p in pairs]).T[..., None]
        unclipped = sizes - lengths[:, None] + column
        positions = unclipped.clip(starts[:, None], sizes - 1)  # [2, B, T]
        real = positions == unclipped
        tokens = [
            [prompt[at] for prompt, row in zip(prompts, rows, strict=True) for at in row]
            for prompts, rows in (
                ([pair.counterfactual for pair in pairs], positions[COUNTERFACTUAL].tolist()),
                ([pair.original for pair in pairs], positions[ORIGINAL].tolist()),
            )
        ]
        self.unequal = bool((real[0] != real[1]).any())

        self.shape = filled.shape
        self.cells, self.rows, self.last, self.from_end, self.real, packed, flat_tokens = uploaded(
            transformer.device,
            np.flatnonzero(filled),  # [N]
            filled.cumsum() - 1,  # [B * T] the token in each cell
            lengths.cumsum() - 1,  # [B]
            (lengths[:, None] - 1 - column)[filled],  # [N]
            real[:, filled],  # [2, N]
            positions[:, filled],
            np.array(tokens)[:, filled.ravel()],
        )
        with torch.no_grad():
            self.embeddings = transformer.embed(flat_tokens, packed)  # [2, N, D]
        # For each layer, the angles of the counterfactual and of the original run.
        by_side = (transformer.angles(packed[side]) for side in SIDES)
        self.angles: list[tuple[Tensor | None, ...]] = list(zip(*by_side, strict=True))

        before = np.arange(max(starts.max(), 1))
        on_prefix = np.broadcast_to((before < starts[:, None])[:, None], (*real.shape, len(before)))
        on_tail = (column[:, None] > column) & real[:, :, None] | (column[:, None] == column)
        visible = np.concatenate([on_prefix, on_tail], -1)  # [2, B, T, P + T]
        keys = np.concatenate([np.broadcast_to(before, on_prefix[:, :, 0].shape), positions], -1)
        self.key_positions = keys[ORIGINAL]  # [B, P + T]
        distance = positions[..., None] - keys[:, :, None]
        self.visible = {
            window: torch.as_tensor(
                (visible & (distance < (window or np.inf)))[:, :, None, None],
                device=transformer.device,
            )
            for window in {block.window for block in transformer.blocks}
        }

    def attend(self, layer: int, block: Block, qkv: Tensor, sides: Tensor) -> Tensor:
        """Each head's output [C, N, H, E], from `qkv` [C, N, 3H, E] and `sides` [C, 2, H].

        Unlike `cudr.nn.attention.attend`, all circuits share one copy of the prefix, and a key can
        be partly present.
        """
        q, k, v = qkv.chunk(3, -2)
        weights, prefix_values = (
            self._weights(layer, block, q, k, sides),
            wide(self.cache[layer][1]),
        )
        on_prefix, on_tail = weights.split([prefix_values.shape[2], self.shape[1]], -1)
        values = _times_prefix(on_prefix, prefix_values) + on_tail @ self._in_rows(v)
        by_token = values.permute(2, 0, 3, 1, 4).flatten(1, 2).index_select(1, self.cells)
        return block.head_outputs(by_token)

    def mlp(self, layer: int, block: Block, inputs: Tensor) -> Tensor:
        """The MLP's output [C, N, D]. The last one is read only where a prompt ends."""
        if layer < len(self.transformer.blocks) - 1:
            return wide(block.mlp(block.mlp_norm(inputs)))
        at_ends = wide(block.mlp(block.mlp_norm(inputs.index_select(1, self.last))))
        return torch.zeros_like(inputs).index_copy(1, self.last, at_ends)

    def last_attention(self, layer: int, block: Block, qkv: Tensor, length: int) -> Tensor:
        """[H, B, length]: from the original prompt's last token to each of its positions."""
        q, k, _ = qkv.chunk(3, -2)
        weights = self._weights(layer, block, q, k, qkv.new_full((1, 2, block.heads), ORIGINAL))
        by_cell = weights[:, :, 0].transpose(0, 1).flatten(1, 2)
        from_last = by_cell[:, self.cells[self.last]]  # [H, B, P + T]
        positions = torch.as_tensor(self.key_positions, device=qkv.device).expand_as(from_last)
        return from_last.new_zeros(*from_last.shape[:2], length).scatter_add_(
            2, positions, from_last
        )

    def _weights(self, layer: int, block: Block, q: Tensor, k: Tensor, sides: Tensor) -> Tensor:
        """The attention pattern, [B, H, C, T, P + T]."""
        query_sides, key_sides = sides.unbind(1)
        q = rotate(block.query_norm(q), self._angles(layer, query_sides)) * block.scale
        k = rotate(block.key_norm(k), self._angles(layer, key_sides))
        q, k = self._in_rows(q), self._in_rows(k)
        scores = torch.cat([_times_prefix(q, wide(self.cache[layer][0]).mT), q @ k.mT], -1)
        scores = soft_capped(scores, block.score_cap)
        return self._softmax(scores, self.visible[block.window], key_sides)

    def _in_rows(self, x: Tensor) -> Tensor:
        """[C, N, H, E] to [B, H, C, T, E]"""
        rows = torch.unflatten(x.index_select(1, self.rows), 1, self.shape)
        return rows.permute(1, 3, 0, 2, 4).contiguous()

    def _angles(self, layer: int, sides: Tensor) -> Tensor | None:
        counterfactual, original = self.angles[layer]
        if counterfactual is None or original is None or not self.unequal:
            return counterfactual
        start, end = counterfactual[:, None], original[:, None]
        return start + (end - start) * sides[:, None, :, None]

    def _softmax(self, scores: Tensor, visible: Tensor, sides: Tensor) -> Tensor:
        if not self.unequal:
            return scores.masked_fill_(~visible[0], -torch.inf).softmax(-1)
        start, end = visible.to(scores.dtype)
        presence = start + (end - start) * sides.T[:, :, None, None]
        # Presence multiplies the weights, where a mask of -inf would have no gradient.
        peak = scores.detach().masked_fill(presence == 0, -torch.inf).amax(-1, keepdim=True)
        weights: Tensor = (scores - peak).clamp(max=_MAX_HIDDEN_LOGIT).exp() * presence
        return weights / weights.sum(-1, keepdim=True)


def _times_prefix(x: Tensor, cached: Tensor) -> Tensor:
    """All circuits, and all heads of a group, share one copy of the prefix's keys or values."""
    grouped = x.reshape(*cached.shape[:2], -1, x.shape[-1])
    return (grouped @ cached).view(*x.shape[:-1], -1)
