"""GPT-2: learned positions, and one transposed matrix for q, k and v."""

from typing import Any

from cudr.nn.families.modules import activation, affine, layer_norm
from cudr.nn.families.registry import register_family
from cudr.nn.parts import Mlp, Unembedding, wide
from cudr.nn.transformer import Block, Transformer


@register_family("gpt2")
def describe_gpt2(model: Any) -> Transformer:
    body, config = model.transformer, model.config

    def scale(index: int) -> float:
        by_width = (config.n_embd / config.n_head) ** 0.5 if config.scale_attn_weights else 1.0
        return 1 / by_width / (index + 1 if config.scale_attn_by_inverse_layer_idx else 1)

    blocks = [
        Block(
            heads=config.n_head,
            attention_norm=layer_norm(layer.ln_1),
            projections=(affine(layer.attn.c_attn),),
            split=lambda qkv: qkv.unflatten(-1, (3, config.n_head, -1)).unbind(-3),
            scale=scale(index),
            output=affine(layer.attn.c_proj),
            mlp_norm=layer_norm(layer.ln_2),
            mlp=Mlp(affine(layer.mlp.c_fc), activation(layer.mlp.act), affine(layer.mlp.c_proj)),
        )
        for index, layer in enumerate(body.h)
    ]
    return Transformer(
        embed=lambda tokens, positions: wide(body.wte(tokens)) + body.wpe(positions),
        blocks=blocks,
        final_norm=layer_norm(body.ln_f),
        unembed=Unembedding(affine(model.get_output_embeddings())),
    )
