"""The `cudr` and `lightning` commands."""

import argparse
import atexit
import gc
import io
import os
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

from cudr.commands.processes import end_with_starter
from cudr.errors import InputError
from cudr.registry import load_plugins

# Each is a module of cudr.commands.
COMMANDS = {
    "study": "run every stage of a study and write its report",
    "fit": "fine-tune a model",
    "validate": "find and test circuits, or generate or score continuations",
    "predict": "generate continuations",
    "generate": "generate continuations through an OpenAI-compatible endpoint",
    "corpus": "download discourse corpora and build CuDR data from them",
    "annotate": "label continuations for coreference and discourse relation",
    "code": "write a sheet for a human coder, read it back, and compare codings",
    "analyze": "fit the implicit-causality statistics",
    "intervene": "knock out or keep only some heads, MLPs or edges",
    "export": "write a circuit as MIB JSON or as auto-circuit's edge names",
    "report": "write the report of a run again, or compare runs",
}


def main(args: list[str] | None = None) -> None:
    owns_process, args = args is None, sys.argv[1:] if args is None else args
    if owns_process:
        atexit.register(_silence_teardown)
    parser = argparse.ArgumentParser(
        prog="cudr", description="Study how language models handle discourse."
    )
    parser.add_argument("--version", action="version", version=version("cudr"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    command = parser.parse_args(args[:1]).command
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a χ must not end a run on an old code page
    end_with_starter()
    if Path("/sys/kernel/mm/transparent_hugepage").exists():
        # PyTorch's own switch for large pages. Faults on small ones cost a CPU run up to a tenth.
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    try:
        load_plugins()
        load = _load_frozen if owns_process else import_module
        load(f"cudr.commands.{command}").main(args[1:])
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from error
    except KeyboardInterrupt:
        raise SystemExit(130) from None


def _load_frozen(name: str) -> ModuleType:
    """Lightning brings 4,000 modules, which the collector would scan again and again, in vain."""
    gc.disable()
    module = import_module(name)
    gc.freeze()
    gc.enable()
    return module


def _silence_teardown() -> None:
    """Triton reports as leaks the objects that were frozen. Freeing them would take 3 s.

    This runs after the other exit handlers, since it is registered before them.
    """
    sys.stderr.flush()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
