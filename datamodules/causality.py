"""Implicit-causality prompts: the factorial design, or a user's own."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, groupby
from typing import Any, Literal

from cudr.causality.decoding import Decoding
from cudr.causality.design import stimuli as design
from cudr.causality.design.choices import choices_of, control_verbs, needs_language
from cudr.causality.design.columns import MAX_PROMPTS
from cudr.causality.design.prompt_files import DEFAULT_LANGUAGE, likely_language, read_prompts
from cudr.causality.design.stimuli import Stimulus
from cudr.causality.generation.generator import CPU_BATCH_SIZE, GPU_BATCH_SIZE, PromptBatch
from cudr.causality.generation.prompting import Prompting, PromptSettings
from cudr.causality.generation.scoring import Options
from cudr.causality.languages import get_language
from cudr.datamodules.prompts import PromptDataModule, require_fit
from cudr.errors import InputError
from cudr.files.columns import shared_columns
from cudr.files.sources import TableSource
from cudr.held_model import HeldModel

# Batches of longer prompts or wider searches hold fewer prompts, so that memory stays level.
_TOKENS_PER_PROMPT = 160
_BEAM_TOKENS_PER_PROMPT = 1000


class CausalityDataModule(PromptDataModule):
    """Prompts to continue.

    Args:
        path: A table with the column `prompt`, in place of the design. Other columns are kept.
        language: The language of the design, the system prompt and the pronouns. By default
            English, or the language that the file's prompts appear to be in.
        experiment: 1 ends the prompts in a connective, 2 in a bare comma, and `both` does both.
            `full_stop` ends them in one.
        name_pairs: How many pairs of names to use. By default all, which is 40.
        verbs: A table of past-tense verbs, with the column `verb` and optionally `verb_type`.
            Other columns are kept.
        names: A table with the columns `name` and `gender`.
        connectives: A table with the column `connective`, and optionally `comma`.
        batch_size: Prompts at a time in each process. By default 16 on a CPU and 64 on a GPU.
        columns: The tables' names for our columns, such as {"prompt": "sentence"}.
        same_gender: Pair names of one gender.
        pronouns: End each prompt in the subject's pronoun, and again in the object's.
    """

    def __init__(
        self,
        path: TableSource | None = None,
        language: str | None = None,
        experiment: Literal[1, 2, "both", "full_stop"] = "both",
        name_pairs: int | None = None,
        verbs: TableSource | None = None,
        names: TableSource | None = None,
        connectives: TableSource | None = None,
        prompting: Prompting = "auto",
        system_prompt: str | None = None,
        batch_size: int | None = None,
        columns: dict[str, str] | None = None,
        begin_reply: bool | None = None,
        same_gender: bool = False,
        pronouns: bool = False,
    ) -> None:
        settings = PromptSettings(prompting, system_prompt, begin_reply)
        super().__init__([path, verbs, names, connectives], settings, batch_size)
        has_lists = any(table is not None for table in (verbs, names, connectives))
        designed = has_lists or name_pairs or experiment != "both" or same_gender or pronouns
        if path is not None and designed:
            raise InputError(
                "--data.path replaces the design. Leave out either it, or experiment, name_pairs, "
                "verbs, names, connectives, same_gender and pronouns."
            )
        if connectives is not None and experiment not in (1, "both"):
            raise InputError("This experiment has no connectives. Leave them out, or choose 1.")
        with shared_columns(columns) as shared:
            if path is not None:
                self.prompts = read_prompts(path, shared)
            else:
                language = language or DEFAULT_LANGUAGE
                ends = design.load_connectives(language, connectives, shared)
                others = {1: ends, 2: [design.BARE_COMMA], "full_stop": [design.FULL_STOP]}
                self.prompts = design.factorial_design(
                    design.load_verbs(language, verbs, shared),
                    design.load_couples(language, names, name_pairs, shared, same_gender),
                    others.get(experiment, [*ends, design.BARE_COMMA]),
                    get_language(language).pronouns if pronouns else None,
                )
        self.language, self.stimuli = language, self.prompts
        self.decoding = Decoding()  # a Trainer's module brings its own

    def setup(self, stage: str) -> None:
        self.use_decoding(getattr(self.trainer and self.trainer.lightning_module, "decoding", None))
        super().setup(stage)

    def use_decoding(self, decoding: Decoding | None) -> None:
        """It decides the number of rows, which prompts fit the context, and the batches."""
        if decoding and decoding != self.decoding:
            self.stimuli = _sampled(self.prompts, decoding.samples)
            self.decoding, self._held = replace(decoding), None

    def language_code(self, for_choices: bool = True) -> str:
        if self.language:
            return self.language
        needy = next(filter(needs_language, self.prompts), None) if for_choices else None
        return likely_language(self.prompts, needy)

    def control_verb(self, row: int) -> str:
        return self._control_verbs[row // self.decoding.samples]

    @cached_property
    def _control_verbs(self) -> list[str]:
        return control_verbs(self.prompts, get_language(self.language_code()))

    def encode(self, rows: range, model: HeldModel) -> dict[str, list[Any]]:
        stimuli, language = self.stimuli[rows.start : rows.stop], get_language(self.format.language)
        prompts = self.format.encode(stimuli)
        limits = [self.decoding.new_tokens(item.experiment) for item in stimuli]
        asked = [choices_of(self.stimuli[row], language, self.control_verb(row)) for row in rows]
        encoded = iter(self.format.encode_choices([c for own in asked for c in own.values()]))
        choices = [{column: next(encoded) for column in own} for own in asked]
        for stimulus, prompt, limit, own in zip(stimuli, prompts, limits, choices, strict=True):
            require_fit(prompt, len(prompt) + limit, model, stimulus.where)
            for context, words in own.values():
                length = len(context) + max(map(len, words))
                require_fit(chain(context, *words), length, model, stimulus.where)
        # As text, since a data set's column cannot hold mappings whose keys differ.
        return {"input_ids": prompts, "choices": [*map(json.dumps, choices)], "new_tokens": limits}

    def batches(self) -> list[list[int]]:
        columns = self.dataset.select_columns(["input_ids", "new_tokens"]).to_dict()
        ids, limits = columns["input_ids"], columns["new_tokens"]
        order = sorted(range(len(ids)), key=lambda row: (limits[row], len(ids[row]), ids[row]))
        size = self.batch_size or (CPU_BATCH_SIZE if self.on_cpu else GPU_BATCH_SIZE)
        batches: list[list[int]] = []
        for limit, rows in groupby(order, limits.__getitem__):
            share = min(1, _BEAM_TOKENS_PER_PROMPT / (self.decoding.beams * limit))
            batches.append([])
            for row in rows:
                room = size * min(share, _TOKENS_PER_PROMPT / len(ids[row]))
                if len(batches[-1]) >= room:
                    batches.append([])
                batches[-1].append(row)
        return batches

    def collate(self, rows: Sequence[int]) -> PromptBatch:
        if not rows:
            return PromptBatch([], [], [], 1)
        columns = self.dataset[rows]
        choices = [
            {column: Options(*options) for column, options in json.loads(text).items()}
            for text in columns["choices"]
        ]
        least = self.decoding.least_tokens(self.format.reply_begun)
        return PromptBatch(rows, columns["input_ids"], choices, columns["new_tokens"][0], least)


def _sampled(prompts: list[Stimulus], samples: int) -> list[Stimulus]:
    """A row for each sample of each prompt."""
    if samples == 1:
        return prompts
    if "sample" in prompts[0].cells:
        raise InputError("The prompts have a column 'sample', which numbers samples. Rename it.")
    if (size := len(prompts) * samples) > MAX_PROMPTS:
        raise InputError(f"That makes {size:,} continuations, and the limit is {MAX_PROMPTS:,}.")
    return [
        prompt._replace(cells=prompt.cells | {"sample": str(number)})
        for prompt in prompts
        for number in range(1, samples + 1)
    ]
