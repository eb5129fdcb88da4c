"""The spaCy pipeline of each language. Checking for one does not import spaCy."""

import shlex
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec

lazy import spacy
lazy from spacy.language import Language as Pipeline
lazy from spacy.tokens import Token

from cudr.causality.languages.language import Language
from cudr.causality.languages.registry import get_language
from cudr.errors import InputError

_BATCH_SIZE = 256


def require_pipeline(code: str) -> None:
    """Raise an InputError unless the language is known and its pipeline is installed."""
    if find_spec(package := _package(code)) is None:
        python = shlex.quote(sys.executable)
        raise InputError(
            f"spaCy's pipeline {package} is not installed. "
            f"Run: {python} -m spacy download {package}\n"
            f"Where GitHub is out of reach, run in the checkout: "
            f"scripts/install-pipelines.sh {python}"
        )


def pipeline_version(code: str) -> str:
    require_pipeline(code)
    return version(_package(code))


def import_spacy_alone(code: str) -> None:
    """Import spaCy without torch, which it loads wherever it is installed. It has no switch for it.

    Measured on one core, the import takes 0.4 s and 90 MB this way, and 1.2 s and 270 MB with
    torch, which would nearly double the time of a small `cudr annotate`. Only a command may call
    this, since a program could want spaCy with torch later.
    """
    runs_on_torch = get_language(code).pipeline.endswith("_trf")  # spaCy's transformer pipelines
    if "torch" not in sys.modules and not runs_on_torch:
        sys.modules["torch"] = None  # type: ignore[assignment]  # makes its import fail
        try:
            import_module("spacy")
        finally:
            del sys.modules["torch"]


def parse_after(lead: str, texts: Iterable[str], language: Language) -> Iterator[list[Token]]:
    """The tokens of each text, parsed as what follows `lead`."""
    for doc in _load(language).pipe((f"{lead} {text}" for text in texts), batch_size=_BATCH_SIZE):
        tokens = [token for token in doc if token.idx > len(lead)]
        language.grammar.mend_tags(tokens)
        yield tokens


def _package(code: str) -> str:
    pipeline = get_language(code).pipeline
    return "spacy" if pipeline.startswith("blank:") else pipeline


@cache
def _load(language: Language) -> Pipeline:

    return spacy.load(language.pipeline, exclude=language.unused_components)
