"""Where each supported model family keeps its parts."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from cudr.errors import InputError
from cudr.nn.linear import Function, tanh_gelu
from cudr.nn.packed import final_states
from cudr.nn.transformer import Affine, Block, Mlp, Norm, Transformer, wide
from cudr.pairs.types import TokenPair


def describe(model: Any) -> Transformer:
    """Describe a causal language model. Describe it again once its weights have changed."""
    require_supported(model.config)
    return _FAMILIES[model.config.model_type](model)


@torch.no_grad()
def checked_description(model: Any) -> Transformer:
    """Also refuse a model whose own logits the description does not reproduce."""
    config, transformer = model.config, describe(model)
    length = min(12, config.max_position_embeddings)
    tokens = [(11 + 37 * index**2) % config.vocab_size for index in range(length)]
    states = final_states(transformer, [TokenPair(tokens, tokens, [], [])])
    was_training = model.training
    theirs = model.eval()(torch.tensor([tokens], device=model.device)).logits[0, -1].float()
    model.train(was_training)
    error = (transformer.unembed(states[0, 0]).float() - theirs).norm() / theirs.norm()
    if not error < (0.2 if model.dtype.itemsize < 4 else 2e-3):
        raise InputError(
            f"{config.name_or_path} is an unsupported model: cudr's forward pass for "
            f"{config.model_type} differs from its logits by {float(error):.1%}."
        )
    return transformer


def require_supported(config: Any) -> None:
    name = config.name_or_path or "The model"
    if config.model_type not in _FAMILIES:
        raise InputError(
            f"{name} is an unsupported model: its type is {config.model_type!r}. Fine-tuning and "
            f"circuits support {', '.join(_FAMILIES)}."
        )
    refused = {
        "quantised weights": getattr(config, "quantization_config", None),
        "cross-attention": getattr(config, "add_cross_attention", False),
        # Its angles depend on the length of the whole input, so a prefix cannot run alone.
        "longrope positions": "longrope" in str(getattr(config, "rope_parameters", "")),
    }
    for option, present in refused.items():
        if present:
            raise InputError(f"{name} is an unsupported model: it has {option}.")


def _gpt2(model: Any) -> Transformer:
    body, config = model.transformer, model.config

    def affine(conv: Any) -> Affine:
        return Affine(conv.weight.T, conv.bias)

    def scale(index: int) -> float:
        by_width = (config.n_embd / config.n_head) ** 0.5 if config.scale_attn_weights else 1.0
        return 1 / by_width / (index + 1 if config.scale_attn_by_inverse_layer_idx else 1)

    blocks = [
        Block(
            heads=config.n_head,
            attention_norm=_layer_norm(layer.ln_1),
            projections=(affine(layer.attn.c_attn),),
            split=lambda qkv: qkv.unflatten(-1, (3, config.n_head, -1)).unbind(-3),
            scale=scale(index),
            output=affine(layer.attn.c_proj),
            mlp_norm=_layer_norm(layer.ln_2),
            mlp=Mlp(affine(layer.mlp.c_fc), _fused(layer.mlp.act), affine(layer.mlp.c_proj)),
        )
        for index, layer in enumerate(body.h)
    ]
    return Transformer(
        embed=lambda tokens, positions: wide(body.wte(tokens)) + body.wpe(positions),
        blocks=blocks,
        final_norm=_layer_norm(body.ln_f),
        unembed=_affine(model.get_output_embeddings()),
    )


def _gpt_neox(model: Any) -> Transformer:
    body, heads = model.gpt_neox, model.config.num_attention_heads
    blocks = [
        Block(
            heads=heads,
            attention_norm=_layer_norm(layer.input_layernorm),
            projections=(_affine(layer.attention.query_key_value),),
            split=lambda qkv: qkv.unflatten(-1, (heads, 3, -1)).unbind(-2),
            scale=layer.attention.scaling,
            output=_affine(layer.attention.dense),
            mlp_norm=_layer_norm(layer.post_attention_layernorm),
            mlp=Mlp(
                _affine(layer.mlp.dense_h_to_4h),
                _fused(layer.mlp.act),
                _affine(layer.mlp.dense_4h_to_h),
            ),
        )
        for layer in body.layers
    ]
    return Transformer(
        embed=lambda tokens, _: wide(body.embed_in(tokens)),
        blocks=blocks,
        final_norm=_layer_norm(body.final_layer_norm),
        unembed=_affine(model.get_output_embeddings()),
        rotary=partial(_angles, body.rotary_emb),
        parallel=model.config.use_parallel_residual,
    )


def _llama(model: Any) -> Transformer:
    """Also Mistral (one window), Qwen2 (biases, a window for each layer) and Qwen3 (head norms)."""
    body, config = model.model, model.config
    window = config.sliding_window if config.model_type == "mistral" else None

    def block(layer: Any) -> Block:
        attention, mlp = layer.self_attn, layer.mlp
        head_norms: dict[str, Any] = {
            ours: _rms_norm(getattr(attention, theirs))
            for ours, theirs in (("query_norm", "q_norm"), ("key_norm", "k_norm"))
            if hasattr(attention, theirs)
        }
        return Block(
            heads=config.num_attention_heads,
            attention_norm=_rms_norm(layer.input_layernorm),
            projections=tuple(map(_affine, (attention.q_proj, attention.k_proj, attention.v_proj))),
            split=lambda *qkv: tuple(x.unflatten(-1, (-1, attention.head_dim)) for x in qkv),
            scale=attention.scaling,
            output=_affine(attention.o_proj),
            mlp_norm=_rms_norm(layer.post_attention_layernorm),
            mlp=Mlp(
                _affine(mlp.up_proj), mlp.act_fn, _affine(mlp.down_proj), _affine(mlp.gate_proj)
            ),
            window=getattr(attention, "sliding_window", window),
            **head_norms,
        )

    return Transformer(
        embed=lambda tokens, _: wide(body.embed_tokens(tokens)),
        blocks=[block(layer) for layer in body.layers],
        final_norm=_rms_norm(body.norm),
        unembed=_affine(model.get_output_embeddings()),
        rotary=partial(_angles, body.rotary_emb),
    )


_FAMILIES: dict[str, Callable[[Any], Transformer]] = {
    "gpt2": _gpt2,
    "gpt_neox": _gpt_neox,
    "llama": _llama,
    "mistral": _llama,
    "qwen2": _llama,
    "qwen3": _llama,
}


def _affine(module: Any) -> Affine:
    return Affine(module.weight, module.bias)


def _layer_norm(module: Any) -> Norm:
    return Norm(module.weight, module.bias, module.eps)


def _rms_norm(module: Any) -> Norm:
    return Norm(module.weight, None, module.variance_epsilon)


def _fused(activation: Function) -> Function:
    """transformers spells these out in seven tensor operations."""
    if type(activation).__name__ in ("NewGELUActivation", "FastGELUActivation"):
        return tanh_gelu
    return activation


def _angles(rotary: Any, positions: Tensor) -> Tensor:
    like = positions.new_empty(0, dtype=torch.float32)
    return torch.cat(rotary(like, positions[None]))[:, :, None]
