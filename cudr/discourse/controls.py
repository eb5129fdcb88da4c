"""Model-written control tasks: IOI, five linguistic features, and the items of the bias probe.

A task's file lists groups of `templates` and `cues`. A pair is one template with two cues
(`cue>answer`) that have different answers; other slots are filled alike in both prompts, from
`slots.yaml`. Cues and answers are single GPT-2 tokens, so both prompts are equally long.
"""

import random
from itertools import cycle
from typing import Any, NamedTuple

import yaml

from cudr.errors import InputError
from cudr.files.tables import read_table, read_text
from cudr.pairs.types import PromptPair
from cudr.resources import RESOURCES

CONTROLS = ("ioi", "antonymy", "synonymy", "negation", "coreference", "modality")
PAIRS_PER_CONTROL = 160
_FOLDER = RESOURCES / "controls"


class BiasItem(NamedTuple):
    """Two clauses whose relation is left open, and a pair on another subject."""

    bias: str
    arg1: str
    arg2: str
    unrelated_arg1: str
    unrelated_arg2: str


def control_pairs(name: str) -> list[PromptPair]:
    """`answers` are right after `clean`, and `wrong_answers` after `corrupt`."""
    if name not in CONTROLS:
        raise InputError(f"Unknown control task {name!r}. Known: {', '.join(CONTROLS)}.")
    slots = {slot: _listed(text) for slot, text in _load("slots").items()}
    templates = [
        (template, _listed(group["cues"]))
        for group in _load(name)
        for template in group["templates"]
    ]
    draw = random.Random(name)
    pairs: list[PromptPair] = []
    used: set[str] = set()
    while len(pairs) < PAIRS_PER_CONTROL:
        template, cues = draw.choice(templates)
        fill = {slot: draw.choice(choices) for slot, choices in slots.items()}
        fill["name"], fill["other_name"] = draw.sample(slots["name"], 2)
        (cue, answer), (other_cue, wrong) = (
            entry.format(**fill).split(">") for entry in draw.sample(cues, 2)
        )
        clean, corrupt = (template.format(cue=word, **fill) for word in (cue, other_cue))
        # No prompt stands twice, so that any split of the pairs shares none.
        if answer != wrong and used.isdisjoint((clean, corrupt)):
            used |= {clean, corrupt}
            where = f"control {name}, pair {len(pairs) + 1}"
            pairs.append(PromptPair(clean, corrupt, (f" {answer}",), (f" {wrong}",), where))
    return pairs


def bias_items() -> list[BiasItem]:
    items = read_table(_FOLDER / "bias.csv", ["bias", "arg1", "arg2"]).rows
    unrelated = read_table(_FOLDER / "unrelated.csv", ["arg1", "arg2"]).rows
    # Every bias meets the same unrelated clauses, so that their curves can be compared.
    return [
        BiasItem(item["bias"], item["arg1"], item["arg2"], other["arg1"], other["arg2"])
        for item, other in zip(items, cycle(unrelated))
    ]


def _load(name: str) -> Any:
    return yaml.safe_load(read_text(_FOLDER / f"{name}.yaml"))


def _listed(text: str) -> list[str]:
    return [entry.strip() for entry in text.split(",")]
