"""Llama, and with it Mistral (a window), Qwen2 (biases) and Qwen3 (norms on q and k).

Other families that follow Llama's layout build on `llama_block`.
"""

from collections.abc import Callable
from typing import Any

from cudr.nn.families.modules import activation, affine, rms_norm, rotary
from cudr.nn.families.registry import register_family
from cudr.nn.parts import Mlp, Norm, Unembedding, wide
from cudr.nn.transformer import Block, Transformer


@register_family("llama", "mistral", "qwen2", "qwen3")
def describe_llama(model: Any) -> Transformer:
    body, config = model.model, model.config
    shared: dict[str, Any] = {"rotary": rotary(body.rotary_emb)}
    if config.model_type == "mistral":  # the others keep a window in each layer
        shared["window"] = config.sliding_window
    return Transformer(
        embed=lambda tokens, _: wide(body.embed_tokens(tokens)),
        blocks=[llama_block(layer, mlp=gated_mlp(layer.mlp), **shared) for layer in body.layers],
        final_norm=rms_norm(body.norm),
        unembed=Unembedding(affine(model.get_output_embeddings())),
    )


def llama_block(layer: Any, norm: Callable[[Any], Norm] = rms_norm, **fields: Any) -> Block:
    """A layer with Llama's names. `fields` give its `mlp`, its `rotary`, and what differs."""
    attention = layer.self_attn
    usual: dict[str, Any] = {
        "heads": attention.config.num_attention_heads,
        "attention_norm": norm(layer.input_layernorm),
        "projections": tuple(map(affine, (attention.q_proj, attention.k_proj, attention.v_proj))),
        "split": lambda *qkv: tuple(x.unflatten(-1, (-1, attention.head_dim)) for x in qkv),
        "scale": attention.scaling,
        "output": affine(attention.o_proj),
        "mlp_norm": norm(layer.post_attention_layernorm),
        "window": getattr(attention, "sliding_window", None),
    }
    if hasattr(attention, "q_norm"):
        usual |= {"query_norm": norm(attention.q_norm), "key_norm": norm(attention.k_norm)}
    return Block(**usual | fields)


def gated_mlp(mlp: Any, scale: float = 1.0, output_norm: Norm | None = None) -> Mlp:
    return Mlp(
        up=affine(mlp.up_proj),
        activation=activation(mlp.act_fn),
        down=affine(mlp.down_proj, scale),
        gate=affine(mlp.gate_proj),
        output_norm=output_norm,
    )
