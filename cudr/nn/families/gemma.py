"""Gemma 2 and 3: norms after attention and MLP too, soft caps, and two kinds of layer."""

from typing import Any

from cudr.nn.families.llama import gated_mlp, llama_block
from cudr.nn.families.modules import affine, rotary
from cudr.nn.families.registry import refuse_options, register_family
from cudr.nn.parts import Norm, Unembedding, wide
from cudr.nn.transformer import Transformer


@register_family("gemma2", "gemma3_text", "gemma3")
def describe_gemma(model: Any) -> Transformer:
    """Of a Gemma 3 that also takes images, the language model."""
    body, config = model.get_decoder(), model.config.get_text_config()
    refuse_options(
        model.config,
        {
            "attention in both directions": config.use_bidirectional_attention,
            # The norm after attention would scale the bias, which belongs to no head.
            "attention biases": config.attention_bias,
        },
    )
    is_gemma_2 = config.model_type == "gemma2"
    # Gemma 3 has other angles in its sliding layers, and caps no attention scores.
    angles = {
        kind: rotary(body.rotary_emb) if is_gemma_2 else rotary(body.rotary_emb, kind)
        for kind in config.layer_types
    }
    blocks = [
        llama_block(
            layer,
            _norm,
            rotary=angles[kind],
            score_cap=config.attn_logit_softcapping if is_gemma_2 else None,
            output_norm=_norm(layer.post_attention_layernorm),
            mlp_norm=_norm(layer.pre_feedforward_layernorm),
            mlp=gated_mlp(layer.mlp, output_norm=_norm(layer.post_feedforward_layernorm)),
        )
        for layer, kind in zip(body.layers, config.layer_types, strict=True)
    ]
    return Transformer(
        embed=lambda tokens, _: wide(body.embed_tokens(tokens)),
        blocks=blocks,
        final_norm=_norm(body.norm),
        unembed=Unembedding(affine(model.get_output_embeddings()), config.final_logit_softcapping),
    )


def _norm(module: Any) -> Norm:
    """Gemma stores a norm's weight less one."""
    return Norm(1 + wide(module.weight), None, module.eps)
