"""What the commands on continuations share: their options for tables and for outputs."""

import argparse
from pathlib import Path

from cudr.errors import InputError
from cudr.files.columns import add_columns_option
from cudr.files.sources import locate

TABLE_HELP = "CSV, .xlsx, Parquet or a data set"


def add_table_options(parser: argparse.ArgumentParser) -> None:
    add_columns_option(parser)
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="replace outputs that were changed, or that another job or program wrote",
    )


def require_csv(out: Path) -> None:
    if out.suffix.lower() in {".xlsx", ".xlsm", ".xls", ".parquet", ".json", ".jsonl"}:
        raise InputError(f"--out {out}: the labels are written as CSV. End the name in .csv.")


def as_job_input(source: str) -> dict[str, str | Path | None]:
    """A table as part of a job. A local one is a Path, so that it is never replaced."""
    name, part, on_hub = locate(source)
    return {"name": name if on_hub else Path(name), "part": part or None}
