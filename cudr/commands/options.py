"""Options that several commands share."""

from argparse import ArgumentParser


def add_overwrite(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="also replace files that were edited, are your own, or are from another job",
    )
