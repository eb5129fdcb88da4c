"""Dense Granite 3 and 4: Llama with factors on the embedding, on each write and on the logits."""

from typing import Any

from cudr.nn.families.llama import gated_mlp, llama_block
from cudr.nn.families.modules import activation, affine, rms_norm, rotary
from cudr.nn.families.registry import refuse_options, register_family
from cudr.nn.parts import Mlp, Unembedding, wide
from cudr.nn.transformer import Transformer


@register_family("granite", "granitemoehybrid")
def describe_granite(model: Any) -> Transformer:
    """Granite 4 has the hybrid type even where it has neither experts nor Mamba layers."""
    body, config = model.model, model.config
    refuse_options(
        config,
        {
            "experts": getattr(config, "num_local_experts", 0),
            "Mamba layers": any(layer.self_attn is None for layer in body.layers),
        },
    )
    angles, write_scale = body.rotary_emb and rotary(body.rotary_emb), config.residual_multiplier
    blocks = [
        llama_block(
            layer,
            rotary=angles,
            output=affine(layer.self_attn.o_proj, write_scale),
            mlp=_mlp(layer, write_scale),
        )
        for layer in body.layers
    ]
    return Transformer(
        embed=lambda tokens, _: wide(body.embed_tokens(tokens)) * config.embedding_multiplier,
        blocks=blocks,
        final_norm=rms_norm(body.norm),
        unembed=Unembedding(affine(model.get_output_embeddings(), 1 / config.logits_scaling)),
    )


def _mlp(layer: Any, scale: float) -> Mlp:
    if hasattr(layer, "mlp"):
        return gated_mlp(layer.mlp, scale)
    mlp = layer.shared_mlp
    up, down = affine(mlp.input_linear), affine(mlp.output_linear, scale)
    return Mlp(up, activation(mlp.activation), down, gate_in_up=True)
