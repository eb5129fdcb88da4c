"""Run a study's stages in order, skipping those that are up to date."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from cudr.causality.languages.pipelines import require_pipeline
from cudr.console import console, print_table, say
from cudr.files.storage import exclusive
from cudr.models import load_config
from cudr.report.circuits.summary import print_closing
from cudr.report.publish import report_outputs
from cudr.report.saved_runs import SavedRuns
from cudr.study.inputs import inputs_fingerprint
from cudr.study.plan import Stage, Study
from cudr.study.stage_folder import StageFolder
from cudr.study.state import StudyState


def run_study(
    study: Study, out: Path, overwrite: bool, check: Callable[[Sequence[Stage]], None]
) -> None:
    """Bring every stage up to date, and write the report.

    Args:
        study: The stages.
        out: The study's folder.
        overwrite: Whether to redo stages whose files a person has edited.
        check: Called with the stages that have to run, before the first of them starts.
    """
    if study.language:
        require_pipeline(study.language)
    for model in study.models:
        load_config(model)
    with exclusive(out):
        report = report_outputs(out, None, overwrite)
        report.check()
        stages = _Stages(StudyState(study, out, overwrite), overwrite)
        check(stale := stages.foresee())
        if stale:
            report.remove()  # it would pass for the report of the new settings
        rows = stages.run()

        console.rule(study.title)
        runs = SavedRuns([out])
        with report.writing() as scratch:
            runs.write(scratch, study.title)
    print_table("Stages", ["Stage", "Minutes"], rows)
    for estimates in runs.analyses.values():
        print_closing(estimates)
    say(f"Report: {(out / 'report.html').resolve()}")


class _Stages:
    """Decides which stages run, and runs them."""

    def __init__(self, state: StudyState, overwrite: bool) -> None:
        self.state, self.overwrite = state, overwrite
        self.current: dict[str, StageFolder] = {}  # the stages known to be up to date

    def foresee(self) -> list[Stage]:
        """The stages that are stale or follow from one. Stops if one would lose an edit."""
        stale: dict[str, Stage] = {}
        for stage in self.state.study.stages:
            folder = self._folder(stage)
            if stale.keys().isdisjoint(stage.needs) and self._is_current(stage, folder):
                self.current[stage.name] = folder
            else:
                self._require_replaceable(stage, folder)
                stale[stage.name] = stage
        return list(stale.values())

    def run(self) -> list[tuple[str, str]]:
        """Returns a row for each stage, with its time."""
        rows, edited = [], []
        for stage in self.state.study.stages:
            folder = self.current.get(stage.name) or self._folder(stage)
            if stage.name in self.current or self._is_current(stage, folder):
                for file in folder.edited:
                    say(f"{file} was edited by hand, and stays. --overwrite would make it anew.")
                edited += folder.edited
                rows.append((stage.name, "edited by hand" if folder.edited else "up to date"))
                continue
            self.current.clear()  # any later stage may read what this one writes
            minutes, seconds = divmod(round(self._redo(stage, folder)), 60)
            rows.append((stage.name, f"{minutes}:{seconds:02d}"))
        self.state.complete(edited)
        return rows

    def _folder(self, stage: Stage) -> StageFolder:
        return StageFolder(self.state.folder / stage.name, self.state.done.get(stage.name, {}))

    def _is_current(self, stage: Stage, folder: StageFolder) -> bool:
        if not folder.record or folder.record["inputs"] != inputs_fingerprint(stage):
            return False
        return folder.is_whole and not (self.overwrite and folder.edited)

    def _require_replaceable(self, stage: Stage, folder: StageFolder) -> None:
        if not self.overwrite:
            folder.require_no_edits(stage.name)

    def _redo(self, stage: Stage, folder: StageFolder) -> float:
        """Returns the seconds that the stage took."""
        self._require_replaceable(stage, folder)
        console.rule(stage.name)
        inputs, start = inputs_fingerprint(stage), time.monotonic()
        # The command cannot know that 0.2.0's files are unchanged, but the study has just seen it.
        flags = ["--overwrite"] if self.overwrite or folder.predates_records else []
        self.state.begin(stage.name)
        with folder.redoing() as results:
            _run(replace(stage, words=[*stage.words, *flags]))
        self.state.finish(stage.name, inputs, results, seconds := time.monotonic() - start)
        return seconds


def _run(stage: Stage) -> None:
    """In a process of its own, since DDP starts each rank by running the command line again."""
    if code := subprocess.run([sys.executable, "-m", "cudr", *stage.arguments()]).returncode:
        cause = f"failed with status {code}" if code > 0 else f"was ended by signal {-code}"
        print(
            f"error: Stage {stage.name} {cause}, so the study is not finished and has no report. "
            "The same command goes on from this stage.",
            file=sys.stderr,
        )
        raise SystemExit(max(code, 1))
