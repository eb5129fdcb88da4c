"""Run a study's stages in order, skipping those whose inputs and results have not changed."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from cudr.causality.pipelines import require_pipeline
from cudr.configs.packaged import find_config
from cudr.console import console, print_table, say
from cudr.discourse.corpus import BUNDLED_CORPUS
from cudr.discourse.sources import corpus_files
from cudr.models import load_config, model_revision
from cudr.report.publish import SavedRuns
from cudr.report.summary import print_closing
from cudr.storage import content_fingerprint, exclusive, fingerprint, remove
from cudr.study_plan import Stage, Study
from cudr.study_state import StudyState, result_files


def run_study(study: Study, out: Path) -> None:
    if study.language:
        require_pipeline(study.language)
    for model in study.models:
        load_config(model)
    with exclusive(out):
        state = StudyState(out, study.title, [s.name for s in study.stages if s.reported])
        rows = []
        for stage in study.stages:
            inputs = _inputs(stage)
            if state.is_current(stage.name, inputs):
                state.keep(stage.name)
                rows.append((stage.name, "up to date"))
                continue
            console.rule(stage.name)
            state.begin(stage.name)
            for stale in ("report.html", "summary.json"):
                remove(out / stale)
            start = time.monotonic()
            _run(stage)
            state.finish(stage.name, inputs, seconds := time.monotonic() - start)
            rows.append((stage.name, "{}:{:02d}".format(*divmod(round(seconds), 60))))

        console.rule(study.title)
        runs = SavedRuns([out])
        runs.write(out, study.title)
    print_table("Stages", ["Stage", "Minutes"], rows)
    for estimates in runs.analyses.values():
        print_closing(estimates)
    say(f"Report: {(out / 'report.html').resolve()}")


def _run(stage: Stage) -> None:
    """In a process of its own, since DDP starts each rank by running the command line again."""
    if code := subprocess.run([sys.executable, "-m", "cudr", *stage.arguments()]).returncode:
        say(f"Stage {stage.name} stopped. The same command goes on from there.")
        raise SystemExit(code if code > 0 else 1)


def _inputs(stage: Stage) -> str:
    """Files count by their content, so that a study's folder can be moved."""
    command = 2 if stage.words[0] == "corpus" else 1
    given = stage.words[command:]
    if stage.uses_trainer:
        given = [word if word == "--config" else str(find_config(word)) for word in given]
    elif stage.words[0] == "corpus" and given:
        given = [*map(str, corpus_files([*map(Path, given)]))]
    options = {n: _content(v) for n, v in stage.options.items() if n not in ("out", "model.name")}
    if model := stage.options.get("model.name"):
        options["model.name"] = model_revision(model)
    resources = content_fingerprint(BUNDLED_CORPUS.parent)
    return fingerprint(version("cudr"), resources, stage.words[:command], _content(given), options)


def _content(value: Any) -> Any:
    if isinstance(value, str) and value.startswith("["):  # a list, as --set gives it
        with suppress(yaml.YAMLError):
            value = yaml.safe_load(value)
    if isinstance(value, list):
        return [_content(item) for item in value]
    # Unlike Path.exists, this takes any text, such as a system prompt.
    if isinstance(value, str) and os.path.exists(value):  # noqa: PTH110
        path = Path(value)
        return [*map(content_fingerprint, result_files(path) if path.is_dir() else [path])]
    return value
