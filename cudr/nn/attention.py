"""Rotary positions, and attention over padded rows."""

from contextlib import AbstractContextManager, nullcontext

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from cudr.nn.parts import soft_capped, wide, without_autocast
from cudr.nn.transformer import Block


def rotate(x: Tensor, angles: Tensor | None) -> Tensor:
    """Rotary positions on the first R dimensions of each head of [..., N, heads, E]."""
    if angles is None:
        return x
    cos, sin = angles
    turned, rest = x[..., : cos.shape[-1]], x[..., cos.shape[-1] :]
    first, second = turned.chunk(2, -1)
    turned = (turned * cos + torch.cat([-second, first], -1) * sin).to(x.dtype)
    return torch.cat([turned, rest], -1) if rest.shape[-1] else turned


def attention_mask(visible: Tensor, block: Block, dtype: torch.dtype) -> Tensor:
    """What `attend` adds to its scores, from `visible` [B or 1, queries, keys].

    Every query must see some key. The rows are repeated for each query head of a group.
    """
    mask = torch.where(visible, 0.0, -torch.inf).to(dtype)
    return mask.repeat_interleave(block.heads // block.key_heads, dim=1)[:, None]


def attend(block: Block, q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
    """The heads' values [B, queries, H, E].

    The query heads of a group go in as more rows of their one key head. That needs no copy of the
    keys, and a mask together with `enable_gqa` would send CUDA to its slowest kernel.

    Args:
        block: The layer, for its scale and its cap.
        q: [B, queries, H, E]
        k: [B, key heads, keys, E]
        v: The same.
        mask: From `attention_mask`.
    """
    rows, queries, _, width = q.shape
    grouped = q.view(rows, queries, k.shape[1], -1, width).transpose(1, 2).flatten(2, 3)
    with without_autocast(q.device):
        if block.score_cap is None:
            with without_cudnn_attention(q.device):
                values = F.scaled_dot_product_attention(grouped, k, v, mask, scale=block.scale)
        else:
            scores = soft_capped(wide(grouped @ k.mT) * block.scale, block.score_cap)
            values = (scores + mask).softmax(-1).to(v.dtype) @ v
    return torch.unflatten(values, 2, (queries, -1)).transpose(1, 2).flatten(2, 3)


def without_cudnn_attention(device: torch.device) -> AbstractContextManager[object]:
    """It is recent GPUs' default, and builds a plan for each new shape. Ours seldom repeat."""
    others = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(others) if device.type == "cuda" else nullcontext()


def attention_dtype(values: Tensor) -> torch.dtype:
    """A CPU's attention kernel is twice as slow in bfloat16."""
    return torch.promote_types(values.dtype, torch.float32) if values.is_cpu else values.dtype
