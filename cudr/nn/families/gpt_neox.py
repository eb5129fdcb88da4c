"""GPT-NeoX and Pythia: attention and MLP side by side, and q, k and v interleaved by head."""

from typing import Any

from cudr.nn.families.modules import activation, affine, layer_norm, rotary
from cudr.nn.families.registry import register_family
from cudr.nn.parts import Mlp, Unembedding, wide
from cudr.nn.transformer import Block, Transformer


@register_family("gpt_neox")
def describe_gpt_neox(model: Any) -> Transformer:
    body, heads = model.gpt_neox, model.config.num_attention_heads
    angles = rotary(body.rotary_emb)
    blocks = [
        Block(
            heads=heads,
            attention_norm=layer_norm(layer.input_layernorm),
            # Pythia's q and k are so large that rounding them changes where a head looks.
            projections=(affine(layer.attention.query_key_value).in_float32(),),
            split=lambda qkv: qkv.unflatten(-1, (heads, 3, -1)).unbind(-2),
            scale=layer.attention.scaling,
            output=affine(layer.attention.dense),
            mlp_norm=layer_norm(layer.post_attention_layernorm),
            mlp=Mlp(
                affine(layer.mlp.dense_h_to_4h),
                activation(layer.mlp.act),
                affine(layer.mlp.dense_4h_to_h),
            ),
            rotary=angles,
        )
        for layer in body.layers
    ]
    return Transformer(
        embed=lambda tokens, _: wide(body.embed_in(tokens)),
        blocks=blocks,
        final_norm=layer_norm(body.final_layer_norm),
        unembed=Unembedding(affine(model.get_output_embeddings())),
        parallel=model.config.use_parallel_residual,
    )
