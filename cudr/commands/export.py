"""`cudr export`."""

import argparse
from pathlib import Path


def main(args: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="cudr export",
        description="Write a circuit as MIB JSON (.json) or by auto-circuit's names (.csv).",
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder of an analysis")
    parser.add_argument("--task", help="needed where the run has several")
    parser.add_argument("--edges", type=int, default=200, help="the circuit's size (200)")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE")
    options = parser.parse_args(args)

    from cudr.circuits.exchange import export_circuit
    from cudr.circuits.results import Results
    from cudr.console import say

    results = Results.load(options.folder)
    export_circuit(options.out, results, results.find(options.task), options.edges)
    say(f"Wrote {options.out}")
