"""Named extensions, and the modules of users that add to them."""

import os
from collections.abc import Callable
from importlib import import_module
lazy from importlib.metadata import entry_points

from cudr.errors import InputError


class Registry[Item](dict[str, Item]):
    """The extensions of one kind, by name.

    >>> colours = Registry("colour")
    >>> _ = colours.register("red")("#f00")
    >>> colours["blue"]
    Traceback (most recent call last):
    cudr.errors.InputError: colour must be one of red, not 'blue'.
    """

    def __init__(self, kind: str) -> None:
        super().__init__()
        self.kind = kind

    def register(self, *names: str) -> Callable[[Item], Item]:
        """A decorator that enters a function or a class under these names."""

        def enter(item: Item) -> Item:
            self.update(dict.fromkeys(names, item))
            return item

        return enter

    def __missing__(self, name: str) -> Item:
        raise InputError(f"{self.kind} must be one of {', '.join(self)}, not {name!r}.")


def load_plugins() -> None:
    """Import the modules of the entry-point group `cudr.plugins`, and those in $CUDR_PLUGINS."""
    installed = [plugin.module for plugin in entry_points(group="cudr.plugins")]
    for name in installed + os.environ.get("CUDR_PLUGINS", "").replace(",", " ").split():
        try:
            import_module(name)
        except ImportError as error:
            raise InputError(
                f"The plugin {name!r} cannot be imported ({error}). Install it, or put its folder "
                "on PYTHONPATH."
            ) from error
