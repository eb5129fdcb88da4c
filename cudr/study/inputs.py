"""A digest of all that a stage's results depend on. Files count by content, so studies can move."""

import os
from collections.abc import Iterator, Mapping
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
from cudr.study.state import result_files


def inputs_fingerprint(stage: Stage) -> str:
    verbs = 2 if stage.words[0] == "corpus" else 1
    command, words = stage.words[:verbs], stage.words[verbs:]
    given: list[tuple[str, Any]] = [*_named(words), *stage.options.items()]
    if command[0] == "corpus":  # whose folders are searched at any depth
        given = [(n, v if n or not Path(v).is_dir() else _corpus_files(v)) for n, v in given]
    inputs = [(name, _content(name, value)) for name, value in given if name != "out"]
    resources = content_fingerprint(BUNDLED_CORPUS.parent)
    return fingerprint(version("cudr"), resources, command, inputs)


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


def _corpus_files(folder: str) -> list[str]:
    return [*map(str, corpus_files([Path(folder)]))]


def _content(name: str, value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _content(f"{name}.{key}".lstrip("."), item) for key, item in value.items()}
    if isinstance(value, list):
        return [_content(name, item) for item in value]
    if not isinstance(value, str):
        return value
    if name in ("config", "c"):
        return _content("", yaml.safe_load(read_text(find_config(value))))
    if name == "model.name":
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
