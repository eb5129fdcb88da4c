"""Coreference and discourse relations for continuations, and a reason for each row left out."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from cudr.causality.annotation.connectives import Opening, find_openings
from cudr.causality.annotation.coreference import ELIDED, Referent, find_referents
from cudr.causality.annotation.items import Item, check_couples, read_item
from cudr.causality.annotation.tables import Continuations, read_continuations
from cudr.causality.design.columns import BOTH, FEMALE, LABEL_COLUMNS, OTHER
from cudr.causality.design.endings import COMMA
from cudr.causality.languages import Grammar, Language, get_language
from cudr.causality.languages.grammar import STAND_IN_GENDERS
from cudr.causality.languages.pipelines import require_pipeline
from cudr.console import track
from cudr.files.tables import Columns, TableSource

SAME_GENDER = "same gender"
NO_SINGLE_REFERENT = {BOTH: "refers to both", OTHER: "refers to neither", "": "no subject"}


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
        Copies of the rows with the labels added. `coreference` says who is mentioned next. Where
        the prompt ends in no connective, `connective_found`, `relation` and `relation_broad` say
        how the text goes on. `excluded` gives the reason why a row does not count.
    """
    require_pipeline(language)
    return label(read_continuations(rows, columns), get_language(language), progress)


def label(table: Continuations, language: Language, progress: bool) -> list[dict[str, Any]]:
    """As `annotate`, for a table that has been read."""
    items = [read_item(row, language, table.where(index)) for index, row in enumerate(table.rows)]
    check_couples(items, table.where)
    grammar = language.grammar

    def label_once[Label](
        find: Callable[[Sequence[str], Language], Iterator[Label]], some: list[Item], title: str
    ) -> dict[str, Label]:
        """Models write many a sentence again and again."""
        sentences = list(dict.fromkeys(item.sentence for item in some if not item.excluded))
        if not sentences:
            return {}
        labels = track(find(sentences, language), title, len(sentences), progress)
        return dict(zip(sentences, labels, strict=True))

    referents = label_once(find_referents, [i for i in items if i.connective], "Coreference")
    openings = label_once(find_openings, [i for i in items if not i.connective], "Connectives")

    def labels(item: Item) -> dict[str, str]:
        if item.excluded:
            return {"excluded": item.excluded}
        if item.connective:
            return _coreference_labels(item, referents[item.sentence], item.connective, grammar)
        return _opening_labels(item, openings[item.sentence], grammar)

    blank = dict.fromkeys(LABEL_COLUMNS, "")
    return [row | blank | labels(item) for row, item in zip(table.rows, items, strict=True)]


def _coreference_labels(
    item: Item, referent: Referent, connective: str, grammar: Grammar
) -> dict[str, str]:
    who, subject = referent.who, FEMALE if item.one_gender else item.subject_gender
    if who == ELIDED:
        who = subject if connective.partition(" ")[0] in grammar.subject_sharing else ""
    elif item.one_gender and not referent.by_name and who not in NO_SINGLE_REFERENT:
        if who != item.subject_gender:
            who = OTHER
        elif named := _named_in_pronouns_clause(item.sentence, grammar):
            return {"coreference": "object" if named == subject else "subject"}
        else:
            return {"coreference": "", "excluded": SAME_GENDER}
    if who in NO_SINGLE_REFERENT:
        return {"coreference": who, "excluded": NO_SINGLE_REFERENT[who]}
    return {"coreference": "subject" if who == subject else "object"}


def _named_in_pronouns_clause(sentence: str, grammar: Grammar) -> str | None:
    """The gender of the one stand-in that an opening pronoun cannot be: "she had helped Anna"."""
    opening, *words = re.findall(r"\w+|[,;:–—]", sentence)
    named = set()
    for word in words if opening.lower() in grammar.nominatives else ():
        if not word.isalnum() or word in grammar.clause_joiners:
            break
        named.add(STAND_IN_GENDERS.get(word.removesuffix(grammar.genitive_ending)))
    named.discard(None)
    return named.pop() if len(named) == 1 else None


def _opening_labels(item: Item, opening: Opening, grammar: Grammar) -> dict[str, str]:
    """After a comma a row counts by its relation, and elsewhere by either label."""
    link, referent = opening
    if isinstance(link, str):
        labels = _coreference_labels(item, referent, "", grammar)
        has_no_subject = labels.get("excluded") == NO_SINGLE_REFERENT[""]
        return labels | {"excluded": link} if item.ending == COMMA or has_no_subject else labels
    return {
        "coreference": _coreference_labels(item, referent, link.words, grammar)["coreference"],
        "connective_found": link.words,
        "relation": link.relation,
        "relation_broad": link.relation_broad or link.relation,
    }
