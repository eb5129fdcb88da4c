"""`cudr intervene`."""

import argparse
from pathlib import Path

from cudr.commands.options import add_overwrite
from cudr.files.columns import add_columns_option
lazy from cudr.bench import intervene
lazy from cudr.circuits.intervention import Outcome
lazy from cudr.circuits.options import INTERVENTIONS
lazy from cudr.circuits.result_tables import rounded
lazy from cudr.console import print_table, say
lazy from cudr.datamodules.discourse import CudrDataModule
lazy from cudr.files.ownership import Outputs
lazy from cudr.files.sources import local_path
lazy from cudr.files.tables import write_table
lazy from cudr.held_model import HeldModel
lazy from cudr.nn.precision import default_device
lazy from cudr.report.numbers import number, with_margin


def main(args: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="cudr intervene",
        description="Knock out some edges or nodes, keep only them, and patch them in.",
    )
    parser.add_argument(
        "parts",
        nargs="+",
        metavar="PART",
        help="such as A9.9 or 'MLP 0->A9.9.V', or an exported file",
    )
    parser.add_argument("--model", required=True, help="a name or a folder")
    parser.add_argument("--revision")
    parser.add_argument("--first-token", default="auto")
    data = parser.add_mutually_exclusive_group(required=True)
    data.add_argument("--pairs", metavar="TABLE", help="your own, all of which are used")
    data.add_argument("--task", help="a relation or swap of the bundled data, for its test pairs")
    add_columns_option(parser)
    parser.add_argument("--metric", default="logit_diff")
    parser.add_argument(
        "--ablation", choices=["per_example", "mean", "zero"], default="per_example"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="also write the table as CSV")
    add_overwrite(parser)
    options = parser.parse_args(args)

    held = HeldModel.of(options.model, None, options.revision, options.first_token)
    pairs, parts = options.pairs, options.parts[0] if len(options.parts) == 1 else options.parts
    files = list(filter(None, [pairs and local_path(pairs), *map(Path, options.parts)]))
    job = {name: x for name, x in vars(options).items() if name not in ("out", "overwrite")}
    job |= {"command": "intervene", "weights": held.weights_id}
    if outputs := options.out and Outputs.file(options.out, job, options.overwrite, files):
        outputs.check()
    if options.task:
        pairs = CudrDataModule(controls=[], repeats=1, accuracy_pairs=0)
    model = held.load().to(default_device())
    names = ("task", "columns", "first_token", "metric", "ablation")
    settings = {name: vars(options)[name] for name in names}
    settings["tokenizer"] = held.tokenizer
    found = [intervene(model, pairs, parts, protocol, **settings) for protocol in INTERVENTIONS]

    rows = []
    for x in found:
        recovery = with_margin(x.recovery, x.recovery_high - x.recovery)
        rows.append(
            [x.protocol, number(x.logit_diff), recovery, number(x.accuracy), number(x.agreement)]
        )
    columns = ["Protocol", "Logit diff.", "Recovery", "Right", "Same choice"]
    print_table(f"On {found[0].pairs:,} pairs", columns, rows)
    say("A recovery of 1 is the original run, and 0 the run with everything patched.")
    if outputs:
        cells = [
            {name: rounded(x) if isinstance(x, float) else x for name, x in row._asdict().items()}
            for row in found
        ]
        with outputs.writing() as scratch:
            write_table(scratch / options.out.name, Outcome._fields, cells)
