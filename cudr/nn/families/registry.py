"""The one list of model families, for circuits, fine-tuning and generation alike."""

from collections.abc import Callable
from typing import Any

from cudr.errors import UnsupportedModelError
from cudr.nn.transformer import Transformer
from cudr.registry import Registry

# By `config.model_type`.
FAMILIES = Registry[Callable[[Any], Transformer]]("The model's type")
register_family = FAMILIES.register


def describe(model: Any) -> Transformer:
    """Describe a Hugging Face causal language model, without checking the description.

    Describe it again once its weights have changed.
    """
    require_supported(model.config)
    return FAMILIES[model.config.model_type](model)


def require_supported(config: Any) -> None:
    """Refuse what a config alone rules out, before any weights are loaded."""
    if config.model_type not in FAMILIES:
        raise unsupported(
            config, f"its type is {config.model_type!r}. Circuits support {', '.join(FAMILIES)}"
        )
    rotary = str(getattr(config.get_text_config(), "rope_parameters", ""))
    refuse_options(
        config,
        {
            "quantised weights": getattr(config, "quantization_config", None),
            "cross-attention": getattr(config, "add_cross_attention", False),
            # Its angles depend on the length of the whole input, so a prefix cannot run alone.
            "longrope positions": "longrope" in rotary,
        },
    )


def refuse_options(config: Any, options: dict[str, object]) -> None:
    """Refuse the first of the named options that is true of the model."""
    for option, present in options.items():
        if present:
            raise unsupported(config, f"it has {option}")


def unsupported(config: Any, cause: str) -> UnsupportedModelError:
    name = config.name_or_path or "The model"
    return UnsupportedModelError(f"{name} is an unsupported model: {cause}.")
