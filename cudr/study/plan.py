"""A study's YAML file, turned into the command line of each stage."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from cudr.configs.packaged import STUDIES, find_config
from cudr.errors import InputError
from cudr.files.storage import file_name
from cudr.files.tables import read_text

_TRAINER_COMMANDS = ("fit", "validate", "predict")
# $NAME, and after it a path or the rest of a word. Other values with a dollar sign are text.
_VARIABLE = re.compile(r"\$(?P<name>\w+)(?P<rest>/.*|\S*)")


@dataclass(frozen=True)
class Stage:
    """One command of a study."""

    name: str  # also its folder within the study's
    words: list[str]  # the command line, up to the options
    options: dict[str, Any]
    reported: bool
    needs: tuple[str, ...] = ()  # the earlier stages whose folders it reads

    @property
    def uses_trainer(self) -> bool:
        return self.words[0] in _TRAINER_COMMANDS

    @property
    def command(self) -> list[str]:
        """Such as ["fit"], or ["corpus", "build"]."""
        return self.words[: 2 if self.words[0] == "corpus" else 1]

    def settings(self) -> list[tuple[str, Any]]:
        """All that follows the command, as (option, value). A bare word's option is empty."""
        return [*_named(self.words[len(self.command) :]), *self.options.items()]

    def arguments(self) -> list[str]:
        """The whole command line. Text is passed on as it is, and other values as JSON."""
        values = {
            name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for name, value in self.options.items()
        }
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
class Study:
    name: str  # of its file
    title: str
    models: list[str]
    stages: list[Stage]
    language: str | None  # of the spaCy pipeline that it needs


@dataclass
class _StageEntry:
    """A stage as the file gives it. `each_model` and `reported` may be spelt as yes and no."""

    run: str
    options: dict[str, Any] = field(default_factory=dict)
    each_model: bool = False
    reported: bool = True

    def __post_init__(self) -> None:
        self.options = dict(self.options)  # stages that share them by an alias are set one by one
        self.each_model = bool(yaml.safe_load(str(self.each_model)))
        self.reported = bool(yaml.safe_load(str(self.reported)))


class _TextKeepingLoader(yaml.SafeLoader):
    """Keeps `no`, `1.10`, `007` and dates as they are written. The option's type decides later."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        value = super().construct_object(node, deep)
        if isinstance(node, yaml.ScalarNode) and value is not None:
            return value if json.dumps(value, default=str) == node.value else node.value
        return value


def read_study(path: Path, out: Path, overrides: Overrides) -> Study:
    """The study in the file at `path`, with the `overrides` applied and its stages under `out`."""
    try:
        content = _content(path)
        entries = {str(name): _StageEntry(**entry) for name, entry in content["stages"].items()}
        title, models = str(content["title"]), [*map(str, overrides.models or content["models"])]
    except (yaml.YAMLError, KeyError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{path} is no study with a title, models and stages: {error}") from error
    for_each = any(entry.each_model for entry in entries.values())
    if len(set(models)) < len(models):
        raise InputError("A model is named twice.")
    if not for_each and len(models) != len(content["models"]):
        raise InputError(f"This study takes {len(content['models'])} model(s), not {len(models)}.")
    if overrides.corpora and not any("$corpora" in str(entry) for entry in entries.values()):
        raise InputError("This study reads no corpora. Leave out --corpora.")
    _apply(entries, overrides)
    stages = _stages(entries, models, out, overrides)
    return Study(path.stem, title, models, stages, content.get("language"))


def _named(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each word with the option that it is the value of, or with "".

    >>> list(_named(["a.csv", "--config", "pairs", "--data.path=x=1.csv"]))
    [('', 'a.csv'), ('', '--config'), ('config', 'pairs'), ('data.path', 'x=1.csv')]
    """
    option = ""
    for word in words:
        name, equals, value = word.lstrip("-").partition("=")
        if word.startswith("-"):
            option = "" if equals else name
            yield (name, value) if equals else ("", word)
        else:
            yield option, word
            option = ""


def _content(path: Path) -> dict[str, Any]:
    """A study may be `like` a packaged one, and then gives only what differs."""
    content: dict[str, Any] = yaml.load(read_text(path), _TextKeepingLoader)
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
        stage, option, value = parts.groups()
        entries[known(stage)].options[option] = value
    for stage in overrides.skipped:
        del entries[known(stage)]


def _stages(
    entries: Mapping[str, _StageEntry], models: list[str], out: Path, overrides: Overrides
) -> list[Stage]:
    corpora = [str(folder) for folder in overrides.corpora]
    variables = {"model": models[:1], "twin": models[1:2], "corpora": corpora}
    # An each_model stage sees only its own model's value of these, and all values of the others.
    per_model = {"model": models}
    stages: list[Stage] = []
    for name, entry in entries.items():
        folders = [f"{name}/{file_name(m)}" for m in models] if entry.each_model else [name]
        for index, folder in enumerate(folders):
            visible = variables | {"here": [str(out / folder)]}
            if entry.each_model:
                visible |= {variable: [values[index]] for variable, values in per_model.items()}
            earlier = {str(out / stage.name): stage.name for stage in stages}
            stages.append(_stage(folder, entry, visible, earlier, overrides.configs))
        variables[name] = [str(out / folder) for folder in folders]
        if entry.each_model:
            per_model[name] = variables[name]
    return stages


def _stage(
    name: str,
    entry: _StageEntry,
    variables: Mapping[str, list[str]],
    earlier: Mapping[str, str],
    configs: Sequence[str],
) -> Stage:
    """Fill in the `variables`. `earlier` has the names of the earlier stages, by their folders."""
    needs: list[str] = []

    def expand(value: Any) -> list[Any]:
        found = _VARIABLE.fullmatch(value) if isinstance(value, str) else None
        if not found or (found["name"][0].isdigit() and found["name"] not in variables):
            return [value]
        if (values := variables.get(found["name"])) is None:
            raise InputError(f"Stage {name} needs {found['name']!r}, which is no earlier stage.")
        needs.extend(earlier[folder] for folder in values if folder in earlier)
        return [start + found["rest"] for start in values]

    def option(value: Any) -> Any:
        if isinstance(value, list):
            return [expanded for item in value for expanded in expand(item)]
        if len(values := expand(value)) != 1:
            raise InputError(
                f"Stage {name}: {value} stands for {len(values)} values where one is needed. "
                f"For an option that takes a list, write [{value}]."
            )
        return values[0]

    words = [word for given in shlex.split(entry.run) for word in expand(given)]
    if words[0] in _TRAINER_COMMANDS:
        words += [word for config in configs for word in ("--config", config)]
    options = {key: option(value) for key, value in ({"out": "$here"} | entry.options).items()}
    return Stage(name, words, options, entry.reported, tuple(needs))
