"""Users' own prompts, from CSV."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from cudr.causality.design.columns import (
    LABEL_COLUMNS,
    MAX_PROMPTS,
    connective_role,
    genders,
    plain_words,
)
from cudr.causality.design.stimuli import COLUMNS, Language, Stimulus, load_verbs
from cudr.errors import InputError
from cudr.files.tables import read_table

MAX_PROMPT_CHARACTERS = 20_000
OUTPUT_COLUMNS = ("continuation", "model", "prompting", "pronoun_preference")
_WORD_GAP = re.compile(r"(?<=\S)[ \xa0\u202f]+")
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\xad\u200b\ufeff]")
_MARKERS: dict[Language, str] = {
    "en": "because so and result therefore since but although the",
    "de": "weil sodass dass sodaß denn weshalb deshalb und aber obwohl nachdem der das",
}


def read_prompts(path: Path) -> list[Stimulus]:
    """Only `prompt` is needed. A row is in Experiment 2 if it has an empty `connective`."""
    known = [*COLUMNS, *OUTPUT_COLUMNS, *LABEL_COLUMNS, "object_gender"]
    table = read_table(path, ["prompt"], known, max_rows=MAX_PROMPTS, final_commas=True)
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
        if found := _INVISIBLE.search(prompt):
            raise InputError(f"{where}: the prompt holds the invisible character {found[0]!r}.")
        bare = "connective" in row and not connective_role(row["connective"], where)
        subject, object_ = genders(row, where)
        cells = {name: cell for name, cell in row.items() if name not in replaced}
        gender = subject if subject != object_ else None
        stimuli.append(
            Stimulus(cells | {"prompt": prompt}, prompt, 2 if bare else 1, gender, where)
        )
    return stimuli


def likely_language(stimuli: Sequence[Stimulus]) -> Language:
    """The language whose verbs and connectives the prompts use more often; English if neither."""
    words = Counter(word for item in stimuli for word in plain_words(item.prompt).split())

    def uses(language: Language) -> int:
        verbs = (verb.past.split()[0] for verb in load_verbs(language))
        return sum(words[word] for word in {*_MARKERS[language].split(), *verbs})

    return max(_MARKERS, key=uses)
