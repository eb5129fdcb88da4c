"""Users' own prompts, from a table."""

import re
from collections import Counter
from collections.abc import Sequence

from cudr.causality.design.columns import (
    KNOWN_COLUMNS,
    LABEL_COLUMNS,
    MAX_PROMPTS,
    OUTPUT_COLUMNS,
    check_name_order,
    check_visible,
    genders,
    parse_connective,
    spell_out_genders,
)
from cudr.causality.design.stimuli import Stimulus
from cudr.causality.languages.registry import language_of
from cudr.errors import InputError
from cudr.files.tables import Columns, TableSource, TextTable, read_table
from cudr.pairs.spacing import spaced_text

MAX_PROMPT_CHARACTERS = 20_000
DEFAULT_LANGUAGE = "en"
_WORD_GAP = re.compile(r"(?<=\S)[ \xa0\u202f]+|\A[ \xa0\u202f]+")


def read_prompts(source: TableSource, columns: Columns | None = None) -> list[Stimulus]:
    """The prompts of a table. A row is in Experiment 2 if it has an empty `connective`.

    Args:
        source: A table with the column `prompt`. Its other columns are kept.
        columns: The table's names for our columns, where they differ.
    """
    known = sorted(KNOWN_COLUMNS)
    table = read_table(
        source, ["prompt"], known, max_rows=MAX_PROMPTS, final_commas=True, columns=columns
    )
    spell_out_genders(table.rows, columns)
    # Labels of earlier continuations must not be analysed as those of the new ones.
    annotated = {*LABEL_COLUMNS} <= {*table.columns}
    replaced = {*OUTPUT_COLUMNS, *(LABEL_COLUMNS if annotated else ())}
    stimuli = []
    for index, row in enumerate(table.rows):
        prompt, where = _checked_text(table, index, "prompt").strip(), table.where(index)
        bare = "connective" in row and not parse_connective(row["connective"], where)
        gender, object_gender = genders(row, where)
        if gender and "subject" in row and "object" in row:
            check_name_order(row["subject"], row["object"], prompt, where)
        cells = {name: cell for name, cell in row.items() if name not in replaced}
        one_gender = gender is not None and gender == object_gender
        stimuli.append(
            Stimulus(
                cells | {"prompt": prompt}, prompt, 2 if bare else 1, gender, where, one_gender
            )
        )
    return stimuli


def read_continued_prompts(source: TableSource, columns: Columns | None = None) -> list[Stimulus]:
    """Prompts whose cell `continuation` follows them directly, with its space where it needs one.

    Args:
        source: A table with the columns `prompt` and `continuation`. Its other columns are kept.
        columns: The table's names for those columns, where they differ.
    """
    required = ["prompt", "continuation"]
    table = read_table(source, required, max_rows=MAX_PROMPTS, final_commas=True, columns=columns)
    stimuli = []
    for index, row in enumerate(table.rows):
        prompt = _checked_text(table, index, "prompt").strip()
        text = spaced_text(prompt, _checked_text(table, index, "continuation", empty=True))
        cells = row | {"prompt": prompt, "continuation": text}
        stimuli.append(Stimulus(cells, prompt, 1, None, table.where(index)))
    return stimuli


def likely_language(stimuli: Sequence[Stimulus], needs: Stimulus | None = None) -> str:
    """The code of the language that most prompts are in, or English if none shows one.

    Another language's pronouns or connectives would give a number that means nothing. So if a
    prompt `needs` them, the prompts must show one language and no other.
    """
    found = [language_of(stimulus.prompt) for stimulus in stimuli]
    shown = Counter(language.code for language in found if language)
    if needs and len(shown) != 1:
        doubt = f"seem to be in {' and '.join(shown)}" if shown else "do not show their language"
        raise InputError(
            f"{needs.where}: the words to compare depend on the language, and the prompts "
            f"{doubt}. Give one language a run, and name it with --data.language."
        )
    return max(shown, key=shown.__getitem__, default=DEFAULT_LANGUAGE)


def _checked_text(table: TextTable, index: int, column: str, empty: bool = False) -> str:
    # A stray or non-breaking space would become a token of its own and derail the model.
    text, where = _WORD_GAP.sub(" ", table.rows[index][column].rstrip()), table.where(index)
    if not (text or empty):
        raise InputError(f"{where}: the {column} is empty.")
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise InputError(f"{where}: the {column} is over {MAX_PROMPT_CHARACTERS:,} characters.")
    check_visible(text, column, where)
    return text
