"""`lightning predict`."""

from cudr.commands.trainer import run


def main(args: list[str]) -> None:
    run(["predict", *args])
