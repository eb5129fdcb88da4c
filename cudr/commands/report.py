"""`cudr report`."""

import argparse
from pathlib import Path

from cudr.commands.options import add_overwrite
lazy from cudr.console import say
lazy from cudr.files.storage import exclusive
lazy from cudr.report.folders import read_study_state
lazy from cudr.report.publish import report_outputs
lazy from cudr.report.saved_runs import SavedRuns


def main(args: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="cudr report",
        description="Write report.html and summary.json from saved results, or compare runs.",
    )
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="a run or a study")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="by default the one DIR, or runs/comparison"
    )
    add_overwrite(parser)
    options = parser.parse_args(args)

    first, alone = options.folders[0], len(options.folders) == 1
    out = options.out or (first if alone else Path("runs", "comparison"))
    in_place = alone and out.resolve() == first.resolve()
    job = None if in_place else {"command": "report", "run": options.folders}
    outputs = report_outputs(out, job, options.overwrite)
    runs = SavedRuns(options.folders)
    outputs.check()
    study = read_study_state(first)
    title = study["title"] if study else first.resolve().name
    with exclusive(out), outputs.writing() as scratch:
        runs.write(scratch, title if alone else "Runs compared")
    say(f"Report: {out / 'report.html'}")
