"""`cudr study`."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from cudr.commands.options import add_overwrite
from cudr.configs.packaged import STUDIES, find_config, packaged
from cudr.errors import InputError
from cudr.study.plan import Overrides, Stage, read_study
lazy from cudr.commands.trainer import run
lazy from cudr.study.run import run_study


def main(args: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="cudr study",
        description="Run every stage of a study. A second run does only what has changed.",
    )
    add = parser.add_argument
    add("name", help=f"a YAML file, or one of {', '.join(packaged(STUDIES))}")
    add("--out", type=Path, metavar="DIR", help="the study's folder (runs/NAME)")
    many = {"action": "extend", "nargs": "+", "default": []}
    for flags, metavar, text in (
        (["--model", "--models"], "MODEL", "in place of the study's own"),
        (["--corpora"], "DIR", "GUM, STAC or other corpora (by default they are downloaded)"),
        (["--set"], "STAGE.OPTION=VALUE", "such as finetune.trainer.max_epochs=2"),
        (["--config"], "CONFIG", "laid over every Trainer stage, such as ddp"),
        (["--skip"], "STAGE", "leave a stage out"),
    ):
        add(*flags, metavar=metavar, help=text, **many)  # type: ignore[arg-type]
    add_overwrite(parser)
    options = parser.parse_args(args)

    # A study starts its own ranks. In a SLURM job, Lightning would wait for srun to start them.
    os.environ.pop("SLURM_NTASKS", None)
    path = find_config(options.name, STUDIES)
    out = options.out or Path("runs", path.stem)
    corpora = [Path(folder) for folder in options.corpora]
    overrides = Overrides(options.model, corpora, options.set, options.config, options.skip)
    study = read_study(path, out, overrides)
    as_packaged = path in packaged(STUDIES).values() and not (
        options.set or options.config or options.model
    )

    def check(stale: Sequence[Stage]) -> None:
        # A packaged study's settings are sound, so only its models are in doubt. The first stage
        # checks its own at once, and one that the study trains keeps its first tokenizer.
        if as_packaged:
            stale = [s for s in stale[1:] if not _made_by_study(_model_of(s), out)]
        for stage in stale:
            # Data that an earlier stage has yet to write cannot be tried.
            data = dict(stage.settings()).get("data.path")
            if stage.uses_trainer and not _made_by_study(data, out):
                _rehearse(stage, study.models[0], out)

    run_study(study, out, options.overwrite, check)


def _rehearse(stage: Stage, first_model: str, out: Path) -> None:
    """Meet a late stage's mistakes now: in its settings, data, tokenizer or chat template.

    The stage's own command encodes its data, and stops before it would load any weights.
    `first_model` stands in for one that the study has yet to train.
    """
    options = {name: v for name, v in stage.options.items() if not _made_by_study(v, out)}
    if _made_by_study(stage.options.get("data.extra_path"), out):
        # These may name what only that corpus has.
        options |= {"data.frameworks": "null", "data.relations": "null"}
    model = _model_of(stage)
    options["model.name"] = first_model if not model or _made_by_study(model, out) else model
    with TemporaryDirectory() as elsewhere:
        try:
            run(replace(stage, options=options | {"out": elsewhere}).arguments(), check_only=True)
        except InputError as error:
            raise InputError(f"Stage {stage.name}: {error}") from error


def _model_of(stage: Stage) -> object:
    return dict(stage.settings()).get("model.name")


def _made_by_study(value: object, out: Path) -> bool:
    """Whether an option's value names a file in the study's folder, which may not exist yet."""
    values = value if isinstance(value, list) else [value]
    return any(isinstance(item, str) and out in Path(item).parents for item in values)
