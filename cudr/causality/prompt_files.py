"""Users' own prompts, from CSV."""

import re
from collections.abc import Sequence
from pathlib import Path

from cudr.causality.design_columns import connective_role, parse_gender, plain_words
from cudr.causality.stimuli import COLUMNS, MAX_PROMPTS, Language, Stimulus, load_verbs
from cudr.errors import InputError
from cudr.tables import read_table, read_text

MAX_PROMPT_CHARACTERS = 20_000
OUTPUT_COLUMNS = ("continuation", "model", "prompting", "pronoun_preference")
_WORD_GAP = re.compile(r"(?<=\S)[ \xa0\u202f]+")
_MARKERS: dict[Language, str] = {
    "en": "because so and result therefore since but although the",
    "de": "weil sodass dass sodaß denn weshalb deshalb und aber obwohl nachdem der das",
}


def read_prompts(path: Path) -> list[Stimulus]:
    """Only `prompt` is needed. A row is in Experiment 2 if it has an empty `connective`."""
    table = read_table(path, ["prompt"], [*COLUMNS, *OUTPUT_COLUMNS, "object_gender"])
    if len(table.rows) > MAX_PROMPTS:
        raise InputError(f"{path} has {len(table.rows):,} prompts; the limit is {MAX_PROMPTS:,}.")
    lines = read_text(path).split("\n") if len(table.columns) == 1 else None
    stimuli = []
    for index, row in enumerate(table.rows):
        # A stray or non-breaking space would become a token of its own and derail the model.
        prompt, where = _WORD_GAP.sub(" ", row["prompt"].strip()), table.where(index)
        if not prompt:
            raise InputError(f"{where}: the prompt is empty.")
        if len(prompt) > MAX_PROMPT_CHARACTERS:
            raise InputError(f"{where}: the prompt is over {MAX_PROMPT_CHARACTERS:,} characters.")
        if lines and lines[table.lines[index] - 1].strip() == row["prompt"].lstrip() + ",":
            raise InputError(f"{where}: a prompt that ends in a comma needs quotation marks.")
        bare = "connective" in row and not connective_role(row["connective"], where)
        subject, object_ = (
            parse_gender(row[name], where) if row.get(name, "").strip() else None
            for name in ("subject_gender", "object_gender")
        )
        cells = {name: cell for name, cell in row.items() if name not in OUTPUT_COLUMNS}
        gender = subject if subject != object_ else None
        stimuli.append(
            Stimulus(cells | {"prompt": prompt}, prompt, 2 if bare else 1, gender, where)
        )
    return stimuli


def likely_language(stimuli: Sequence[Stimulus]) -> Language:
    """The language whose verbs and connectives the prompts use more often; English if neither."""
    words = [word for stimulus in stimuli for word in plain_words(stimulus.prompt).split()]

    def uses(language: Language) -> int:
        verbs = (verb.past.split()[0] for verb in load_verbs(language))
        return sum(map({*_MARKERS[language].split(), *verbs}.__contains__, words))

    return max(_MARKERS, key=uses)
