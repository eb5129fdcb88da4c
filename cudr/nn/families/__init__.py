"""The model families. Each is one file, with a function from a model to its description."""

from cudr.nn.families import gemma, gpt2, gpt_neox, granite, llama  # noqa: F401
from cudr.nn.families.registry import FAMILIES, describe, register_family, require_supported

__all__ = ["FAMILIES", "describe", "register_family", "require_supported"]
