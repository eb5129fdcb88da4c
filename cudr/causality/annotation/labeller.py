"""Coreference and discourse relations for continuations, and a reason for each row left out."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from cudr.causality.annotation.connectives import find_connectives
from cudr.causality.annotation.coreference import ELIDED, find_referents
from cudr.causality.annotation.items import Item, check_couples, read_item
from cudr.causality.annotation.tables import Continuations, read_continuations
from cudr.causality.design.columns import BOTH, LABEL_COLUMNS, OTHER
from cudr.causality.languages import Connective, Language, get_language
from cudr.causality.languages.pipelines import require_pipeline
from cudr.console import track
from cudr.files.tables import Columns, TableSource

_NO_SINGLE_REFERENT = {BOTH: "refers to both", OTHER: "refers to neither", "": "no subject"}

Label = TypeVar("Label")


def annotate(
    rows: TableSource, language: str, columns: Columns | None = None, progress: bool = False
) -> list[dict[str, Any]]:
    """Label continuations. Every row is checked before any is parsed.

    Args:
        rows: Dictionaries, a DataFrame, a `datasets.Dataset`, or a file or data set by name. They
            need `connective`, `subject`, `object`, `subject_gender`, `prompt` and `continuation`.
        language: A language's code, such as "de" or "en".
        columns: The table's names for our columns, such as `{"subject": "np1"}`.
        progress: Whether to show progress bars.

    Returns:
        Copies of the rows with the labels added. Rows with a connective (Experiment 1) get
        `coreference`. The others (Experiment 2) get `connective_found`, `relation` and
        `relation_broad`. `excluded` gives the reason why a row does not count.
    """
    require_pipeline(language)
    return label(read_continuations(rows, columns), get_language(language), progress)


def label(table: Continuations, language: Language, progress: bool) -> list[dict[str, Any]]:
    """As `annotate`, for a table that has been read."""
    items = [read_item(row, language, table.where(index)) for index, row in enumerate(table.rows)]
    check_couples(items, table.where)

    def label_once(
        find: Callable[[Sequence[str], Language], Iterator[Label]], some: list[Item], title: str
    ) -> dict[str, Label]:
        """Models write many a sentence again and again."""
        sentences = list(dict.fromkeys(item.sentence for item in some if not item.excluded))
        if not sentences:
            return {}
        labels = track(find(sentences, language), title, len(sentences), progress)
        return dict(zip(sentences, labels, strict=True))

    referents = label_once(find_referents, [i for i in items if i.connective], "Coreference")
    relations = label_once(find_connectives, [i for i in items if not i.connective], "Connectives")

    def labels(item: Item) -> dict[str, str]:
        if item.excluded:
            return {"excluded": item.excluded}
        if item.connective:
            return _coreference_labels(item, referents[item.sentence], language)
        return _relation_labels(relations[item.sentence])

    blank = dict.fromkeys(LABEL_COLUMNS, "")
    return [row | blank | labels(item) for row, item in zip(table.rows, items, strict=True)]


def _coreference_labels(item: Item, referent: str, language: Language) -> dict[str, str]:
    if referent == ELIDED:
        first_word, *_ = item.connective.split()
        referent = item.subject_gender if first_word in language.grammar.subject_sharing else ""
    if referent in _NO_SINGLE_REFERENT:
        return {"coreference": referent, "excluded": _NO_SINGLE_REFERENT[referent]}
    return {"coreference": "subject" if referent == item.subject_gender else "object"}


def _relation_labels(found: Connective | str) -> dict[str, str]:
    if isinstance(found, str):
        return {"excluded": found}
    return {
        "connective_found": found.words,
        "relation": found.relation,
        "relation_broad": found.relation_broad or found.relation,
    }
