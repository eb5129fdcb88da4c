"""Users' own prompts, from a table."""

import re
from collections import Counter
from collections.abc import Sequence

from cudr.causality.design.columns import (
    LABEL_COLUMNS,
    MAX_PROMPTS,
    check_name_order,
    check_visible,
    genders,
    parse_connective,
    spell_out_genders,
)
from cudr.causality.design.stimuli import COLUMNS, Stimulus
from cudr.causality.languages.registry import language_of
from cudr.errors import InputError
from cudr.files.tables import Columns, TableSource, read_table

MAX_PROMPT_CHARACTERS = 20_000
OUTPUT_COLUMNS = ("continuation", "model", "prompting", "pronoun_preference")
DEFAULT_LANGUAGE = "en"
_WORD_GAP = re.compile(r"(?<=\S)[ \xa0\u202f]+")


def read_prompts(source: TableSource, columns: Columns | None = None) -> list[Stimulus]:
    """The prompts of a table. A row is in Experiment 2 if it has an empty `connective`.

    Args:
        source: A table with the column `prompt`. Its other columns are kept.
        columns: The table's names for our columns, where they differ.
    """
    known = [*COLUMNS, *OUTPUT_COLUMNS, *LABEL_COLUMNS, "object_gender"]
    table = read_table(
        source, ["prompt"], known, max_rows=MAX_PROMPTS, final_commas=True, columns=columns
    )
    spell_out_genders(table.rows, columns)
    # Labels of earlier continuations must not be analysed as those of the new ones.
    annotated = {*LABEL_COLUMNS} <= {*table.columns}
    replaced = {*OUTPUT_COLUMNS, *(LABEL_COLUMNS if annotated else ())}
    stimuli = []
    for index, row in enumerate(table.rows):
        # A stray or non-breaking space would become a token of its own and derail the model.
        prompt, where = _WORD_GAP.sub(" ", row["prompt"].strip()), table.where(index)
        if not prompt:
            raise InputError(f"{where}: the prompt is empty.")
        if len(prompt) > MAX_PROMPT_CHARACTERS:
            raise InputError(f"{where}: the prompt is over {MAX_PROMPT_CHARACTERS:,} characters.")
        check_visible(prompt, "prompt", where)
        bare = "connective" in row and not parse_connective(row["connective"], where)
        subject_gender, object_gender = genders(row, where)
        if subject_gender and "subject" in row and "object" in row:
            check_name_order(row["subject"], row["object"], prompt, where)
        cells = {name: cell for name, cell in row.items() if name not in replaced}
        gender = subject_gender if subject_gender != object_gender else None
        stimuli.append(
            Stimulus(cells | {"prompt": prompt}, prompt, 2 if bare else 1, gender, where)
        )
    return stimuli


def likely_language(stimuli: Sequence[Stimulus]) -> str:
    """The code of the language that most prompts are in, or English if none shows one.

    Another language's pronouns would give a number that means nothing. So where pronouns are
    measured, the prompts must show one language and no other.
    """
    found = [language_of(stimulus.prompt) for stimulus in stimuli]
    shown = Counter(language.code for language in found if language)
    measured = next((stimulus for stimulus in stimuli if stimulus.measures_pronouns), None)
    if measured and len(shown) != 1:
        doubt = f"seem to be in {' and '.join(shown)}" if shown else "do not show their language"
        raise InputError(
            f"{measured.where}: the pronouns to compare depend on the language, and the prompts "
            f"{doubt}. Give one language a run, and name it with --data.language."
        )
    return max(shown, key=shown.__getitem__, default=DEFAULT_LANGUAGE)
