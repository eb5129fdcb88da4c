"""`cudr report`."""

import argparse
from pathlib import Path


def main(args: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="cudr report",
        description="Write report.html and summary.json from saved results, or compare runs.",
    )
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="a run or a study")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="by default the one DIR, or runs/comparison"
    )
    options = parser.parse_args(args)

    from cudr.console import say
    from cudr.files.storage import exclusive
    from cudr.report.saved_runs import SavedRuns
    from cudr.study.state import read_state

    first, alone = options.folders[0], len(options.folders) == 1
    out = options.out or (first if alone else Path("runs", "comparison"))
    runs = SavedRuns(options.folders)
    title = (read_state(first) or {"title": first.resolve().name})["title"]
    with exclusive(out):
        runs.write(out, title if alone else "Runs compared")
    say(f"Report: {out / 'report.html'}")
