"""`cudr study`."""

import argparse
import os
from pathlib import Path

from cudr.configs.packaged import STUDIES, find_config, packaged
from cudr.study.plan import Overrides, Study, read_study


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
    options = parser.parse_args(args)

    # A study starts its own ranks. In a SLURM job, Lightning would wait for srun to start them.
    os.environ.pop("SLURM_NTASKS", None)
    path = find_config(options.name, STUDIES)
    out = options.out or Path("runs", path.stem)
    corpora = [Path(folder) for folder in options.corpora]
    overrides = Overrides(options.model, corpora, options.set, options.config, options.skip)
    study = read_study(path, out, overrides)
    if options.set or options.config or options.model or path not in packaged(STUDIES).values():
        _check_settings(study, out)

    from cudr.study.run import run_study

    run_study(study, out)


def _check_settings(study: Study, out: Path) -> None:
    """Meet a mistake in a late stage now. The first model stands in for those yet to be trained."""
    from cudr.commands.trainer import run

    for stage in (stage for stage in study.stages if stage.uses_trainer):
        given = {n: v for n, v in stage.options.items() if not _made_by_study(v, out)}
        run(stage.arguments({"model.name": study.models[0], **given, "out": str(out)}), True)


def _made_by_study(value: object, out: Path) -> bool:
    values = value if isinstance(value, list) else [value]
    return any(isinstance(item, str) and out in Path(item).parents for item in values)
