"""`lightning validate`."""

from cudr.commands.trainer import run


def main(args: list[str]) -> None:
    run(["validate", *args])
