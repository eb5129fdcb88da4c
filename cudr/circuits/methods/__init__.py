"""The ways to score edges. Each is a registered subclass of `Method`."""

from cudr.circuits.methods import eap, eap_ig, exact, learned, relp  # noqa: F401
from cudr.circuits.methods.base import METHODS, Method, register_method

__all__ = ["METHODS", "Method", "register_method"]
