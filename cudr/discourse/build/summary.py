"""What a build did, saved beside its corpus: counts, filters, shortcuts and a sample to check."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cudr.discourse.build.records import COUNTERFACTUAL_FILTERS, ORIGINAL_FILTERS, Build, Sampling
from cudr.discourse.build.shortcuts import shortcut_accuracies
from cudr.discourse.build.standoff import count_changed
from cudr.discourse.readers.sources import Reading
from cudr.discourse.relations import CONNECTIVES
from cudr.discourse.task.corpus import FRAMEWORKS, Record, instances, write_corpus
from cudr.files.storage import write_document
from cudr.files.tables import write_table

SAMPLE_SIZE = 10


def summary_path(corpus: Path) -> Path:
    return corpus.with_suffix(".summary.json")


def sample_path(corpus: Path) -> Path:
    return corpus.with_suffix(".sample.csv")


def summarise(reading: Reading, build: Build, sampling: Sampling, writer: str) -> dict[str, Any]:
    read = Counter(found.framework for found in (*reading.annotations, *reading.superseded))
    frameworks, sample = {}, []
    for framework in filter(read.__contains__, FRAMEWORKS):
        built = [record for record in build.records if record.framework == framework]
        records = [record for record in built if not record.training_only]
        verdicts = [record.sound for record in records if record.sound is not None]
        labels = Counter(record.label for record in records)
        frameworks[framework] = {
            "read": read[framework],
            "relations": len(labels),
            "documents": len({record.document for record in records}),
            "originals": len(records),
            "judged_originals": len(verdicts),
            "sound_originals": sum(verdicts),
            "training_originals": len(built) - len(records),
            "instances": sum(1 for _ in instances(records)),
            "originals_by_label": dict(labels),
            "dropped_originals": {
                name: build.dropped[framework, name] for name in ORIGINAL_FILTERS
            },
            "dropped_counterfactuals": {
                name: build.dropped[framework, name] for name in COUNTERFACTUAL_FILTERS
            },
            "shortcuts": shortcut_accuracies(records) if records else {},
        }
        sample += _sample(records or built, random.Random(f"{framework} {sampling.seed}"))
    return {
        "writer": writer,
        "sampling": asdict(sampling),
        "files_read": reading.files_read,
        "refused": reading.refused,
        "partly_masked": reading.partly_masked,
        "changed_text": count_changed(reading.annotations),
        "frameworks": frameworks,
        "sample": sample,
    }


def write_build(path: Path, records: Sequence[Record], summary: dict[str, Any]) -> None:
    """The corpus comes last, so that it never stands without its summary."""
    write_table(sample_path(path), [*summary["sample"][0], "sound"], summary["sample"])
    write_document(summary_path(path), "corpus", summary)
    write_corpus(path, records)


def _sample(records: Sequence[Record], draw: random.Random) -> list[dict[str, str]]:
    rows = []
    for record in draw.sample(records, min(SAMPLE_SIZE, len(records))):
        _, sense, other = draw.choice(list(instances([record])))
        rows.append(
            {
                "framework": record.framework,
                "document": record.document,
                "label": record.label,
                "arg1": record.arg1,
                "connective": CONNECTIVES[sense],
                "arg2": record.continuations[sense],
                "counterfactual_connective": CONNECTIVES[other],
                "counterfactual_arg2": record.continuations[other],
            }
        )
    return rows
