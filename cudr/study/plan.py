"""A study's YAML file, turned into the command line of each stage."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from cudr.configs.packaged import STUDIES, find_config
from cudr.errors import InputError
from cudr.files.storage import file_name
from cudr.files.tables import read_text

_VARIABLE = re.compile(r"\$(\w+)(.*)")


@dataclass(frozen=True)
class Stage:
    name: str  # also its folder within the study's
    words: list[str]
    options: dict[str, Any]
    reported: bool

    @property
    def uses_trainer(self) -> bool:
        return self.words[0] in ("fit", "validate")

    def arguments(self, options: Mapping[str, Any] | None = None) -> list[str]:
        chosen = self.options if options is None else options
        values = {n: v if isinstance(v, str) else json.dumps(v) for n, v in chosen.items()}
        return [*self.words, *(f"--{name}={value}" for name, value in values.items())]


@dataclass(frozen=True)
class Overrides:
    """What the command line changes in a study."""

    models: Sequence[str] = ()
    corpora: Sequence[Path] = ()
    settings: Sequence[str] = ()  # STAGE.OPTION=VALUE
    configs: Sequence[str] = ()
    skipped: Sequence[str] = ()


@dataclass(frozen=True)
class _StageEntry:
    run: str
    options: dict[str, Any] = field(default_factory=dict)
    each_model: bool = False
    reported: bool = True


@dataclass(frozen=True)
class Study:
    title: str
    models: list[str]
    stages: list[Stage]
    language: str | None  # of the spaCy pipeline that it needs


def read_study(path: Path, out: Path, overrides: Overrides) -> Study:
    try:
        content = _content(path)
        entries = {name: _StageEntry(**entry) for name, entry in content["stages"].items()}
        title, models = str(content["title"]), list(overrides.models or content["models"])
    except (yaml.YAMLError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is no study with a title, models and stages: {error}") from error
    for_each = any(entry.each_model for entry in entries.values())
    if len(set(models)) < len(models):
        raise InputError("A model is named twice.")
    if not for_each and len(models) != len(content["models"]):
        raise InputError(f"This study takes {len(content['models'])} model(s), not {len(models)}.")
    if overrides.corpora and not any("$corpora" in entry.run for entry in entries.values()):
        raise InputError("This study reads no corpora. Leave out --corpora.")
    _apply(entries, overrides)

    variables = {
        "model": models[:1],
        "twin": models[1:2],
        "corpora": [*map(str, overrides.corpora)],
    }
    stages = []
    for name, entry in entries.items():
        folders = [f"{name}/{file_name(m)}" for m in models] if entry.each_model else [name]
        for index, folder in enumerate(folders):
            own = variables | {"here": [str(out / folder)]}
            if entry.each_model:
                own["model"] = models
                own |= {n: v[index : index + 1] for n, v in own.items() if len(v) == len(models)}
            stages.append(_stage(folder, entry, own, overrides.configs))
        variables[name] = [str(out / folder) for folder in folders]
    return Study(title, models, stages, content.get("language"))


def _content(path: Path) -> dict[str, Any]:
    """A study may be `like` a packaged one, and then gives only what differs."""
    content: dict[str, Any] = yaml.safe_load(read_text(path))
    if "like" in content:
        return _content(find_config(content.pop("like"), STUDIES)) | content
    return content


def _apply(entries: dict[str, _StageEntry], overrides: Overrides) -> None:
    def known(stage: str) -> str:
        if stage not in entries:
            raise InputError(f"Unknown stage {stage!r}. This study has {', '.join(entries)}.")
        return stage

    for setting in overrides.settings:
        if not (parts := re.fullmatch(r"(\w+)\.([\w.-]+)=(.*)", setting, re.DOTALL)):
            raise InputError(f"--set takes STAGE.OPTION=VALUE, not {setting!r}.")
        entries[known(parts[1])].options[parts[2]] = parts[3]
    for stage in overrides.skipped:
        del entries[known(stage)]


def _stage(
    name: str, entry: _StageEntry, variables: Mapping[str, list[str]], configs: Sequence[str]
) -> Stage:
    def expand(value: Any) -> list[Any]:
        if not (isinstance(value, str) and (parts := _VARIABLE.fullmatch(value))):
            return [value]
        if parts[1] not in variables:
            raise InputError(f"Stage {name} needs {parts[1]!r}, which is no earlier stage.")
        return [found + parts[2] for found in variables[parts[1]]]

    def option(value: Any) -> Any:
        return (
            [x for item in value for x in expand(item)]
            if isinstance(value, list)
            else expand(value)[0]
        )

    words = [word for given in shlex.split(entry.run) for word in expand(given)]
    if words[0] in ("fit", "validate"):
        words += [word for config in configs for word in ("--config", config)]
    options = {key: option(value) for key, value in ({"out": "$here"} | entry.options).items()}
    return Stage(name, words, options, entry.reported)
