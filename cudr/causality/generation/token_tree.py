"""A model's forward pass over a tree of tokens, in which each distinct prefix runs once.

1. The new tokens of all prompts go through the unmodified model as one flat sequence, with their
   true positions. Only attention mixes tokens, so only attention is replaced.
2. Each prompt has a store of keys and values, with a slot for every token of every beam. A slot is
   written once: when beams fork or die, nothing is copied.
3. A mask lets each token see the slots of its own ancestors.

Axes: P prompts, Q new slots a prompt, S slots so far, N flat tokens, H key heads, G query heads a
key head, D the head size.
"""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import AttentionInterface, PreTrainedConfig, PreTrainedModel

from cudr.nn.cpu_kernels import fast_kernels

# Families whose attention is a plain causal softmax. Each is tested against its own forward pass.
FAMILIES = ("gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3")
_ATTENTION = "cudr_token_tree"


def suits_tree(config: PreTrainedConfig, length: int) -> bool:
    """Whether sequences of up to `length` tokens need nothing that the tree leaves out."""
    rotary = (getattr(config, "rope_parameters", None) or {}).get("rope_type")
    return (
        config.model_type in FAMILIES
        and length <= (getattr(config, "sliding_window", None) or length)
        and rotary not in ("dynamic", "longrope")  # these follow the longest sequence of a batch
    )


class TokenTree:
    """A `Stepper` with room for `spare_slots` generated tokens a prompt, over all its beams."""

    def __init__(self, model: PreTrainedModel, spare_slots: int) -> None:
        self.model = model
        self.spare_slots = spare_slots
        self.stores: dict[nn.Module, Tensor] = {}  # [2, P, H, all slots, D]

    def start(self, prompts: Sequence[Sequence[int]]) -> Tensor:
        width = max(map(len, prompts))
        nodes: dict[tuple[int, int], int] = {}
        tokens: list[int] = []
        positions, places, last = [], [], []
        layout = [0] * (len(prompts) * width)
        for owner, prompt in enumerate(prompts):
            node = -1
            for position, token in enumerate(prompt):
                node = nodes.setdefault((node, token), len(nodes))
                layout[owner * width + position] = node
                if node == len(tokens):
                    tokens.append(token)
                    positions.append(position)
                    places.append(owner * width + position)
            last.append(node)
        self.prompts, self.used, self.capacity = len(prompts), 0, width + self.spare_slots
        self.owners = list(range(len(prompts)))
        self.lengths = [len(prompt) for prompt in prompts]
        self.ancestors = torch.arange(self.capacity) < torch.tensor(self.lengths)[:, None]
        causal = torch.ones(1, width, width, dtype=torch.bool).tril()
        return self._forward(tokens, positions, layout, places, causal, last)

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
        return self._forward(tokens, positions, layout, places, visible, None)

    def _forward(
        self,
        tokens: Sequence[int],
        positions: Sequence[int],
        layout: Sequence[int] | Tensor,  # [P * Q]: the flat token in each new slot
        places: Sequence[int] | Tensor,  # [N]: a new slot that holds each flat token
        visible: Tensor,  # [P or 1, Q, S]
        wanted: Sequence[int] | None,
    ) -> Tensor:
        model = self.model

        def send(values: Sequence[int] | Tensor) -> Tensor:
            return torch.as_tensor(values).to(model.device, non_blocking=True)

        self.layout, self.places = send(layout), send(places)
        config = model.config
        groups = config.num_attention_heads // getattr(
            config, "num_key_value_heads", config.num_attention_heads
        )
        mask = torch.where(send(visible), 0.0, -torch.inf).to(model.dtype)
        self.mask = mask.repeat_interleave(groups, dim=1)[:, None]  # [P or 1, 1, Q * G, S]
        usual, config._attn_implementation = config._attn_implementation, _ATTENTION
        try:
            with fast_kernels(model):
                logits: Tensor = model(
                    input_ids=send(tokens)[None],
                    position_ids=send(positions)[None],
                    use_cache=False,
                    logits_to_keep=0 if wanted is None else send(wanted),
                    token_tree=self,
                ).logits[0]
        finally:
            config._attn_implementation = usual
        self.used = visible.shape[-1]
        return logits

    def attend(
        self, layer: nn.Module, query: Tensor, key: Tensor, value: Tensor, scale: float | None
    ) -> Tensor:
        """[1, heads, N, D] in, [1, N, heads, D] out, as transformers has it."""
        heads, size, end = key.shape[1], key.shape[3], self.mask.shape[-1]

        def by_prompt(flat: Tensor) -> Tensor:  # [P, H, Q, G or 1, D]
            slots = flat[0].transpose(0, 1).index_select(0, self.layout)
            return slots.view(self.prompts, end - self.used, heads, -1, size).transpose(1, 2)

        if layer not in self.stores:
            self.stores[layer] = value.new_empty(2, self.prompts, heads, self.capacity, size)
        keys, values = self.stores[layer][:, :, :, :end]
        keys[:, :, self.used :] = by_prompt(key)[:, :, :, 0]
        values[:, :, self.used :] = by_prompt(value)[:, :, :, 0]
        queries = by_prompt(query).to(keys.dtype)
        mixed = F.scaled_dot_product_attention(
            queries.flatten(2, 3), keys, values, self.mask, scale=scale
        )
        by_slot: Tensor = mixed.unflatten(2, queries.shape[2:4]).transpose(1, 2).flatten(0, 1)
        return by_slot.index_select(0, self.places).flatten(1, 2)[None]


def _tree_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    token_tree: TokenTree,
    scaling: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    return token_tree.attend(module, query, key, value, scaling), None


AttentionInterface.register(_ATTENTION, _tree_attention)
