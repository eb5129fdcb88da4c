"""The spaCy pipeline of each language. Checking for one does not import spaCy."""

import shlex
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import TYPE_CHECKING

from cudr.errors import InputError

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Token

PIPELINES = {"de": "de_core_news_sm", "en": "en_core_web_sm"}
# The German rules read tags and case alone: word order says more there than the small parser.
_UNUSED = {
    "de": ["parser", "senter", "ner", "lemmatizer", "attribute_ruler"],
    "en": ["senter", "ner", "lemmatizer"],
}


def require_pipeline(language: str) -> None:
    if language not in PIPELINES:
        raise InputError(f"The language is {language!r}. Choose {' or '.join(PIPELINES)}.")
    if find_spec(name := PIPELINES[language]) is None:
        python = shlex.quote(sys.executable)
        raise InputError(
            f"spaCy's pipeline {name} is not installed. Run: {python} -m spacy download {name}\n"
            f"Where GitHub is out of reach, run in the checkout: "
            f"scripts/install-pipelines.sh {python}"
        )


def pipeline_version(language: str) -> str:
    require_pipeline(language)
    return version(PIPELINES[language])


def import_spacy_alone() -> None:
    """spaCy imports torch wherever it is installed, which doubles start-up time and memory.

    Our pipelines do not use it. Only a command may call this: others could want spaCy with torch.
    """
    if "torch" not in sys.modules:
        sys.modules["torch"] = None  # type: ignore[assignment]  # makes its import fail
        try:
            import_module("spacy")
        finally:
            del sys.modules["torch"]


def parse_after(lead: str, texts: Iterable[str], language: str) -> "Iterator[list[Token]]":
    """The tokens of each text, parsed as what follows `lead`."""
    from cudr.causality.languages.german_clauses import mend_tags

    for doc in _load(language).pipe((f"{lead} {text}" for text in texts), batch_size=256):
        tokens = [token for token in doc if token.idx > len(lead)]
        if language == "de":
            mend_tags(tokens)
        yield tokens


@cache
def _load(language: str) -> "Language":
    require_pipeline(language)
    import spacy

    return spacy.load(PIPELINES[language], exclude=_UNUSED[language])
