"""A digest of all that a stage's results depend on. Files count by content, so studies can move."""

import re
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from cudr.causality.languages import registered_languages
from cudr.causality.languages.pipelines import pipeline_version
from cudr.configs.packaged import find_config
from cudr.discourse.readers.sources import corpus_files
from cudr.discourse.task.corpus import BUNDLED_CORPUS
from cudr.errors import InputError
from cudr.files.sources import Location, locate
from cudr.files.storage import content_fingerprint, fingerprint
from cudr.files.tables import read_text
from cudr.models import model_revision
from cudr.study.plan import Stage
from cudr.study.stage_folder import result_files

_MODEL_OPTION = re.compile(r"model\.(?:init_args\.)?(name|revision)")


def inputs_fingerprint(stage: Stage) -> str:
    """It changes with the stage's settings, its input files, its model, and cudr itself."""
    inputs = []
    model: dict[str, str] = {}
    for name, value in stage.settings():
        is_corpus_folder = stage.command[0] == "corpus" and not name and Path(value).is_dir()
        if is_corpus_folder:  # which a build searches at any depth
            value = [str(file) for file in corpus_files([Path(value)])]
        if name != "out":
            inputs.append((name, _content(name, value, model)))
    weights = model_revision(**model) if "name" in model else None
    resources = content_fingerprint(BUNDLED_CORPUS.parent)
    return fingerprint(version("cudr"), resources, stage.command, inputs, weights)


def _content(name: str, value: Any, model: dict[str, str]) -> Any:
    """An option's value, with each config and file in it replaced by what it holds.

    The model's name and revision go into `model`, where a later one replaces an earlier one.
    """
    if found := _MODEL_OPTION.fullmatch(name):
        model[found[1]] = str(value)
        if value in (None, "null"):
            del model[found[1]]
        return None
    if isinstance(value, Mapping):
        return {k: _content(f"{name}.{k}".lstrip("."), item, model) for k, item in value.items()}
    if isinstance(value, list):
        return [_content(name, item, model) for item in value]
    if not isinstance(value, str):
        return value
    if name in ("config", "c"):
        return _content("", yaml.safe_load(read_text(find_config(value))), model)
    if name == "language" and value in registered_languages():
        return value, pipeline_version(value)
    if location := _location_on_disk(value):
        path = Path(location.name)
        files = result_files(path) if path.is_dir() else [path]
        return path.name, location.part, [(file.name, content_fingerprint(file)) for file in files]
    if value.startswith(("[", "{")):  # a list or a mapping, as a command line gives it
        with suppress(yaml.YAMLError):
            return value, _content(name, yaml.safe_load(value), model)
    return value


def _location_on_disk(value: str) -> Location | None:
    """The file or folder that a value names, with its sheet or split. Most values name none."""
    with suppress(InputError, OSError):  # a system prompt may be too long for a file's name
        location = locate(value)
        return None if location.on_hub else location
    return None
