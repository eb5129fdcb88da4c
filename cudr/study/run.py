"""Run a study's stages in order, skipping those whose inputs and results have not changed."""

import subprocess
import sys
import time
from pathlib import Path

from cudr.causality.languages.pipelines import require_pipeline
from cudr.console import console, print_table, say
from cudr.files.storage import exclusive, remove
from cudr.models import load_config
from cudr.report.circuits.summary import print_closing
from cudr.report.saved_runs import SavedRuns
from cudr.study.inputs import inputs_fingerprint
from cudr.study.plan import Stage, Study
from cudr.study.state import StudyState


def run_study(study: Study, out: Path) -> None:
    if study.language:
        require_pipeline(study.language)
    for model in study.models:
        load_config(model)
    with exclusive(out):
        state = StudyState(out, study.title, [s.name for s in study.stages if s.reported])
        rows = []
        for stage in study.stages:
            inputs = inputs_fingerprint(stage)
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
