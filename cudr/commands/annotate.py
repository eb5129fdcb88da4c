"""`cudr annotate`: label a file of continuations."""

import argparse
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from cudr.causality.design.columns import (
    LABEL_COLUMNS,
    MAX_PROMPTS,
    OPTIONAL_COLUMNS,
    REQUIRED_COLUMNS,
    connective_role,
    plain_words,
)
from cudr.causality.languages.pipelines import PIPELINES, import_spacy_alone, require_pipeline
from cudr.errors import InputError


def main(args: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="cudr annotate",
        description="Label continuations for coreference and discourse relation.",
    )
    parser.add_argument(
        "file",
        type=Path,
        help="CSV with connective, subject, object, subject_gender, prompt and continuation",
    )
    parser.add_argument("--language", required=True, type=str.lower, choices=list(PIPELINES))
    parser.add_argument("--out", required=True, type=Path, help="the CSV file to write")
    options = parser.parse_args(args)
    if options.out.is_dir():
        raise InputError(f"--out {options.out} is a folder. Name a CSV file.")
    if options.out.exists() and options.file.exists() and options.out.samefile(options.file):
        raise InputError(f"--out {options.out} is the input file. Choose another name.")
    require_pipeline(options.language)

    from cudr.console import say
    from cudr.files.tables import read_table, write_table

    optional = (*OPTIONAL_COLUMNS, *LABEL_COLUMNS)
    table = read_table(options.file, REQUIRED_COLUMNS, optional, max_rows=MAX_PROMPTS)
    # All five are an earlier run's labels, but fewer are the user's own coding.
    taken = [name for name in LABEL_COLUMNS if name in table.columns]
    if 0 < len(taken) < len(LABEL_COLUMNS):
        raise InputError(f"{options.file}: column {taken[0]!r} would be overwritten. Rename it.")

    import_spacy_alone()
    from cudr.causality.annotation.labeller import annotate

    rows = annotate(table.rows, options.language, table.where, progress=True)
    write_table(options.out, list(dict.fromkeys([*table.columns, *LABEL_COLUMNS])), rows)
    _print_exclusions(rows)
    say(f"Wrote {len(rows):,} rows to {options.out}")


def _print_exclusions(rows: Sequence[Mapping[str, str]]) -> None:
    from cudr.console import print_table

    counts: dict[str, Counter[str]] = {}
    for row in rows:
        word = row["connective"]
        condition = plain_words(word) if connective_role(word, "") else "(comma)"
        counts.setdefault(condition, Counter())[row["excluded"]] += 1
    lines = [
        (condition, reason or "kept", f"{count:,}", f"{count / reasons.total():.1%}")
        for condition, reasons in counts.items()
        for reason, count in [
            ("", reasons[""]),
            *(pair for pair in reasons.most_common() if pair[0]),
        ]
    ]
    print_table("Exclusions", ("connective", "outcome", "rows", "share"), lines)
