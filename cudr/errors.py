"""The error that users are meant to read."""


class InputError(ValueError):
    """Something that the user gave is wrong. The command line prints it without a traceback."""


class UnsupportedModelError(InputError):
    """cudr's own forward pass does not compute what this model computes."""
