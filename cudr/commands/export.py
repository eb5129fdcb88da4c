"""`cudr export`."""

import argparse
from pathlib import Path

from cudr.commands.options import add_overwrite
lazy from cudr.circuits.exchange import export_circuit
lazy from cudr.circuits.results import DESCRIPTION, TENSORS, Results
lazy from cudr.console import say


def main(args: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="cudr export",
        description="Write a circuit as MIB JSON (.json) or by auto-circuit's names (.csv).",
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder of an analysis")
    parser.add_argument("--task", help="needed where the run has several")
    parser.add_argument(
        "--edges", type=int, help="the circuit's size (the one that the run chose, or else 200)"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE")
    add_overwrite(parser)
    options = parser.parse_args(args)

    results = Results.load(options.folder)
    read = [options.folder / name for name in (DESCRIPTION, TENSORS)]
    result = results.find(options.task)
    size = export_circuit(options.out, results, result, options.edges, options.overwrite, read)
    say(f"Wrote {size:,} edges to {options.out}")
