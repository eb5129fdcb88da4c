"""A digest of all that a stage's results depend on. Files count by content, so studies can move."""

import os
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
from cudr.files.storage import content_fingerprint, fingerprint
from cudr.files.tables import read_text
from cudr.models import model_revision
from cudr.study.plan import Stage
from cudr.study.stage_folder import result_files


def inputs_fingerprint(stage: Stage) -> str:
    """It changes with the stage's settings, its input files, its model, and cudr itself."""
    inputs = []
    for name, value in stage.settings():
        is_corpus_folder = stage.command[0] == "corpus" and not name and Path(value).is_dir()
        if is_corpus_folder:  # which a build searches at any depth
            inputs.append((name, _content(name, _corpus_files(value))))
        elif name != "out":
            inputs.append((name, _content(name, value)))
    resources = content_fingerprint(BUNDLED_CORPUS.parent)
    return fingerprint(version("cudr"), resources, stage.command, inputs)


def _corpus_files(folder: str) -> list[str]:
    return [*map(str, corpus_files([Path(folder)]))]


def _content(name: str, value: Any) -> Any:
    """An option's value, with each config, model and file in it replaced by what it holds."""
    if isinstance(value, Mapping):
        return {key: _content(f"{name}.{key}".lstrip("."), item) for key, item in value.items()}
    if isinstance(value, list):
        return [_content(name, item) for item in value]
    if not isinstance(value, str):
        return value
    if name in ("config", "c"):
        return _content("", yaml.safe_load(read_text(find_config(value))))
    if name in ("model.name", "model.init_args.name"):
        return model_revision(value)
    if name == "language" and value in registered_languages():
        return value, pipeline_version(value)
    # Unlike Path.exists, this takes any text, such as a system prompt.
    if os.path.exists(value):  # noqa: PTH110
        path = Path(value)
        files = result_files(path) if path.is_dir() else [path]
        return path.name, [(file.name, content_fingerprint(file)) for file in files]
    if value.startswith(("[", "{")):  # a list or a mapping, as a command line gives it
        with suppress(yaml.YAMLError):
            return value, _content(name, yaml.safe_load(value))
    return value
