"""Generation over a tree of tokens, in which each distinct beginning runs once.

1. The new tokens of all prompts go through the plain forward pass as one flat list.
2. Each prompt has a store of keys and values, with a slot for every token of every beam. A slot is
   written once: when beams fork or die, nothing is copied.
3. A mask lets each token see the slots of its own ancestors.

Axes beside those of `cudr.nn.transformer`: B prompts, Q new slots a prompt, S slots so far.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from cudr.nn.attention import attend, attention_dtype, attention_mask
from cudr.nn.plain import plain_states
from cudr.nn.transformer import Block, Transformer
from cudr.nn.trie import Trie, padded_rows
from cudr.nn.uploads import uploaded


class TokenTree:
    """A `Stepper` with room for `spare_slots` generated tokens a prompt, over all its beams."""

    def __init__(self, transformer: Transformer, spare_slots: int) -> None:
        self.transformer, self.spare_slots = transformer, spare_slots
        self.stores: dict[int, Tensor] = {}  # by layer, [2, B, key heads, all slots, E]

    def start(self, prompts: Sequence[Sequence[int]]) -> Tensor:
        trie = Trie(prompts)
        layout, places = padded_rows(trie.paths)
        self.prompts, width = layout.shape
        self.used, self.capacity = 0, width + self.spare_slots
        # For each row of the last call: its prompt, its length, and the slots that it sees.
        self.owners = list(range(len(prompts)))
        self.lengths = [len(prompt) for prompt in prompts]
        self.ancestors = torch.arange(self.capacity) < torch.tensor(self.lengths)[:, None]
        causal = torch.ones(1, width, width, dtype=torch.bool).tril()
        ends = [path[-1] for path in trie.paths]
        return self._forward(trie.tokens, trie.positions, layout.flatten(), places, causal, ends)

    def extend(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        self.owners = [self.owners[parent] for parent in parents]
        self.lengths = [self.lengths[parent] + 1 for parent in parents]
        counts, columns = [0] * self.prompts, []
        for owner in self.owners:
            columns.append(counts[owner])
            counts[owner] += 1
        width, rows = max(counts), torch.arange(len(tokens))
        places = torch.tensor(self.owners) * width + torch.tensor(columns)
        self.ancestors = self.ancestors[list(parents)]
        self.ancestors[rows, self.used + torch.tensor(columns)] = True
        layout = torch.zeros(self.prompts * width, dtype=torch.long)
        layout[places] = rows
        # An unused place repeats row 0, so that no row of the mask is empty.
        visible = self.ancestors[layout, : self.used + width].view(self.prompts, width, -1)
        positions = [length - 1 for length in self.lengths]
        return self._forward(tokens, positions, layout, places, visible, [])

    def _forward(
        self,
        tokens: Sequence[int],
        positions: Sequence[int],
        layout: Any,  # [B * Q]: the flat token in each new slot
        places: Any,  # [N]: a new slot that holds each flat token
        visible: Tensor,  # [B or 1, Q, S]
        wanted: Sequence[int],  # the flat tokens whose logits are returned; by default all
    ) -> Tensor:
        transformer = self.transformer
        device = transformer.device
        self.layout, self.places, ids, at, ends = uploaded(
            device, layout, places, tokens, positions, wanted
        )
        self.dtype = attention_dtype(transformer.blocks[0].projections[0].weight)
        self.mask = attention_mask(visible.to(device), transformer.blocks[0], self.dtype)
        states = plain_states(transformer, ids, at, self._attend, ends if wanted else None)
        self.used = visible.shape[-1]
        return transformer.unembed(states)

    def _attend(self, layer: int, block: Block, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        def by_prompt(flat: Tensor) -> Tensor:  # [B, Q, its heads, E]
            slots = flat.to(self.dtype).index_select(0, self.layout)
            return torch.unflatten(slots, 0, (self.prompts, -1))

        if layer not in self.stores:
            shape = 2, self.prompts, block.key_heads, self.capacity, block.head_width
            self.stores[layer] = v.new_empty(shape, dtype=self.dtype)
        keys, values = self.stores[layer][:, :, :, : self.mask.shape[-1]]
        keys[:, :, self.used :] = by_prompt(k).transpose(1, 2)
        values[:, :, self.used :] = by_prompt(v).transpose(1, 2)
        mixed = attend(block, by_prompt(q), keys, values, self.mask)
        return mixed.flatten(0, 1).index_select(0, self.places)
