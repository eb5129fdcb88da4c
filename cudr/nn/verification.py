"""Whether cudr's forward pass computes what a model computes. If not, the model is refused.

1. Each part must be of the class that transformers builds for the config, with no hook on it.
   cudr reads the weights directly, so it would pass over anything else in silence.
2. The logits on a short sequence must equal the model's own.
"""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM

from cudr.errors import InputError, UnsupportedModelError
from cudr.nn.adapters import base_layer, inner_model, is_adapter, merged
from cudr.nn.families import describe, require_supported
from cudr.nn.families.registry import unsupported
from cudr.nn.own_forward import wide_logits, without_dropout
from cudr.nn.packed import all_states
from cudr.nn.parts import without_autocast
from cudr.nn.precision import require_trusted_device
from cudr.nn.transformer import Transformer

_PROBE_TOKENS = 12
# Of the centred logits, by the bytes of a weight. In 16 bits the model's own pass rounds more.
_TOLERANCES = {2: 0.05, 4: 2e-3, 8: 2e-3}


@torch.no_grad()
def checked_description(model: Any, merge: bool = True) -> Transformer:
    """Describe a causal language model, or raise an error that names what is in the way.

    Args:
        model: A Hugging Face model, or a PeftModel. It is left as it is.
        merge: Whether adapters go into copies of the weights. Training must leave them apart.
    """
    require_language_model(model)
    require_trusted_device(inner_model(model).device)
    described = merged(model) if merge else inner_model(model)
    require_stock_parts(model)
    transformer = describe(described)
    error = _difference(transformer, model)
    if not error < _TOLERANCES[transformer.dtype.itemsize]:
        require_finite(model)
        advice = ", so load it in float32" * (transformer.dtype.itemsize < 4)
        raise unsupported(
            model.config, f"cudr's forward pass differs from its logits by {error:.1%}{advice}"
        )
    return transformer


def description_if_exact(model: Any, merge: bool = True) -> Transformer | None:
    """None where the model's own forward pass has to be used."""
    try:
        return checked_description(model, merge)
    except UnsupportedModelError:
        return None


def outline(config: Any) -> Transformer:
    """The description of a model that has shapes but no weights, for checks before loading it."""
    return describe(_skeleton(config))


def require_language_model(model: Any) -> None:
    head = getattr(inner_model(model), "get_output_embeddings", lambda: None)()
    if head is None:
        raise InputError(
            f"A {type(model).__name__} has no language-model head, so it gives no logits. Load the "
            "model with AutoModelForCausalLM."
        )


def require_finite(model: Any) -> None:
    for name, weight in model.named_parameters():
        if not torch.stack(weight.detach().aminmax()).isfinite().all():
            raise InputError(
                f"The model's weight {name} is not a number in places, or is infinite. Its "
                "training may have diverged."
            )


def probe_tokens(vocabulary: int, device: torch.device) -> Tensor:
    """A fixed sequence with no structure, which any model can take."""
    return (11 + 37 * torch.arange(_PROBE_TOKENS, device=device) ** 2) % vocabulary


def _skeleton(config: Any) -> Any:
    require_supported(config)
    # Building a model draws random numbers, and a user's training must not notice.
    with torch.device("meta"), torch.random.fork_rng(devices=[]):
        return AutoModelForCausalLM.from_config(copy.deepcopy(config))


def require_stock_parts(model: Any) -> None:
    """Step 1 at the head of this file."""
    model = inner_model(model)
    parts = dict(model.named_modules(remove_duplicate=False))
    for name, stock in _skeleton(model.config).named_modules():
        if cause := _alteration(parts.get(name), stock, is_root=not name):
            raise unsupported(model.config, f"{name or 'the model itself'} {cause}")


def _alteration(part: Any, stock: nn.Module, is_root: bool) -> str:
    """How a part differs from the one that transformers builds. It is empty if it does not."""
    if part is None:
        return "is missing"
    if type(base_layer(part)) is not type(stock) and not is_root:
        return f"is a {type(part).__name__} in place of a {type(stock).__name__}"
    for module in part.modules() if is_adapter(part) else [part]:
        if "forward" in vars(module):
            return "has had its forward method replaced"
        for hook in (*module._forward_pre_hooks.values(), *module._forward_hooks.values()):
            # transformers' own hooks only collect outputs and ask for gradients.
            if not getattr(hook, "__module__", "").startswith("transformers."):
                return f"has the hook {getattr(hook, '__name__', type(hook).__name__)}"
    return ""


def _difference(transformer: Transformer, model: Any) -> float:
    """The typical relative error of the logits at a position. Softmax ignores their mean."""
    context = model.config.get_text_config().max_position_embeddings
    tokens = probe_tokens(transformer.vocabulary, transformer.device)[:context]
    with without_dropout(model), wide_logits(model), without_autocast(transformer.device):
        ours = transformer.unembed(all_states(transformer, tokens.tolist()))
        theirs = model(input_ids=tokens[None], use_cache=False).logits[0]
    ours, theirs = (x - x.mean(-1, keepdim=True) for x in (ours, theirs.to(ours.dtype)))
    errors = (ours - theirs).norm(dim=-1) / theirs.norm(dim=-1).clamp(min=1e-12)
    # The first position has huge activations, which 16 bits round by up to a fifth.
    return float(errors.quantile(0.75))
