"""The `cudr` and `lightning` commands."""

import argparse
import sys
from importlib import import_module
from importlib.metadata import version

from cudr.errors import InputError

# Command: its module in cudr.commands, and its line in --help.
COMMANDS = {
    "study": ("study", "run every stage of a study and write its report"),
    "fit": ("fit", "fine-tune a model or learn edge masks"),
    "validate": ("validate", "find and test circuits, or generate continuations"),
    "corpus": ("corpus", "download discourse corpora and build CuDR data from them"),
    "annotate": ("annotate", "label continuations for coreference and discourse relation"),
    "analyze": ("analyze", "fit the implicit-causality statistics"),
    "report": ("report", "write the report of a run again, or compare runs"),
}


def main(args: list[str] | None = None) -> None:
    args = sys.argv[1:] if args is None else args
    parser = argparse.ArgumentParser(
        prog="cudr", description="Study how language models handle discourse."
    )
    parser.add_argument("--version", action="version", version=version("cudr"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    module = COMMANDS[parser.parse_args(args[:1]).command][0]
    try:
        import_module(f"cudr.commands.{module}").main(args[1:])
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from error
