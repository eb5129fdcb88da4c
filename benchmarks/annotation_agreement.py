"""Agreement of `cudr annotate` with the coders of the German human continuations.

    python benchmarks/annotation_agreement.py FOLDER

FOLDER holds human-coreference.csv and human-coherence.csv with their gold_* columns.
"""

import argparse
import hashlib
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from statistics import correlation, mean

from cudr.causality.annotation import annotate
from cudr.causality.coding import agreement as coding
from cudr.console import print_table

Rows = Sequence[Mapping[str, str]]
# Its gold labels are inverted, and the paper drops it.
INVERTED_VERB = "gefallen"


def kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float:
    return coding.agreement(pairs).kappa


def half(row: Mapping[str, str]) -> str:
    digest = hashlib.sha256((row["prompt"] + row["continuation"]).encode()).digest()
    return "held out" if digest[0] % 2 else "development"


def agreement(coreference: Rows, coherence: Rows) -> dict[str, float]:
    """An abstention counts as an error throughout."""
    coreference = [row for row in coreference if row["verb"] != INVERTED_VERB]
    coded = [row for row in coreference if row["gold_word_order"] == "so"]
    explicit = [row for row in coherence if row["gold_connective"]]

    def explanation_kappa(column: str) -> float:
        return kappa(
            [
                (row[column] == "explanation", row["gold_relation"] == "explanation")
                for row in explicit
            ]
        )

    return {
        "coreference rows": len(coded),
        "coreference κ": kappa([(row["coreference"], row["gold_first_anaphor"]) for row in coded]),
        "rows with a connective": len(explicit),
        "connective right": mean(r["connective_found"] == r["gold_connective"] for r in explicit),
        "explanation κ, relation_broad": explanation_kappa("relation_broad"),
        "explanation κ, relation": explanation_kappa("relation"),
        "r between the verbs' biases": bias_correlation(coreference),
    }


def bias_correlation(rows: Rows) -> float:
    choices = defaultdict(list)
    for row in rows:
        if not row["excluded"]:
            choices[row["verb"], row["connective"]].append(row["coreference"] == "subject")
    verbs = [verb for verb, word in choices if word == "weil" and (verb, "sodass") in choices]
    weil, sodass = ([mean(choices[verb, word]) for verb in verbs] for word in ("weil", "sodass"))
    return correlation(weil, sodass)


def annotate_folder(folder: Path) -> list[Rows]:
    return [annotate(folder / f"human-{name}.csv", "de") for name in ("coreference", "coherence")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    experiments = annotate_folder(parser.parse_args().folder)
    results = {
        part: agreement(*([row for row in rows if half(row) == part] for rows in experiments))
        for part in ("development", "held out")
    } | {"all": agreement(*experiments)}
    lines = [
        (name, *(round(part[name], 3) for part in results.values())) for name in results["all"]
    ]
    print_table("Agreement with the human coders", ("", *results), lines)


if __name__ == "__main__":
    main()
