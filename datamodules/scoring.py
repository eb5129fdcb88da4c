"""Prompts with given continuations, whose surprisal is wanted."""

from collections.abc import Sequence
from typing import Any

from cudr.causality.design.prompt_files import likely_language, read_continued_prompts
from cudr.causality.generation.prompting import Prompting, PromptSettings
from cudr.causality.generation.scoring import ScoreBatch, scoring_batches
from cudr.datamodules.prompts import PromptDataModule, require_fit
from cudr.files.sources import TableSource
from cudr.held_model import HeldModel


class ScoringDataModule(PromptDataModule):
    """Continuations to score after their prompts.

    Args:
        path: A table with the columns `prompt` and `continuation`. Other columns are kept.
        language: The language of the system prompt. By default the one that the prompts appear to
            be in, or else English.
        batch_size: The most rows at a time in each process. By default as many as have 1,024
            distinct tokens on a CPU, and 8,192 on a GPU.
        columns: The table's names for our columns, such as {"prompt": "context"}.
    """

    def __init__(
        self,
        path: TableSource,
        language: str | None = None,
        prompting: Prompting = "auto",
        system_prompt: str | None = None,
        begin_reply: bool | None = None,
        batch_size: int | None = None,
        columns: dict[str, str] | None = None,
    ) -> None:
        super().__init__([path], PromptSettings(prompting, system_prompt, begin_reply), batch_size)
        self.stimuli, self.language = read_continued_prompts(path, columns), language

    def language_code(self) -> str:
        return self.language or likely_language(self.stimuli)

    def encode(self, rows: range, model: HeldModel) -> dict[str, list[Any]]:
        stimuli = self.stimuli[rows.start : rows.stop]
        prompts, continued = self.format.encode(stimuli), self.format.encode_continuations(stimuli)
        continuations = [[token for token, _ in own] for own in continued]
        for stimulus, prompt, own in zip(stimuli, prompts, continuations, strict=True):
            require_fit(prompt + own, len(prompt + own), model, stimulus.where)
        ends = [[end for _, end in own] for own in continued]
        return {"input_ids": prompts, "continuation_ids": continuations, "token_ends": ends}

    def batches(self) -> list[list[int]]:
        columns = self.dataset.to_dict()
        texts = list(zip(columns["input_ids"], columns["continuation_ids"], strict=True))
        return scoring_batches(texts, self.on_cpu, self.batch_size)

    def collate(self, rows: Sequence[int]) -> ScoreBatch:
        if not rows:
            return ScoreBatch([], [])
        columns = self.dataset[rows]
        texts = zip(columns["input_ids"], columns["continuation_ids"], strict=True)
        return ScoreBatch(rows, list(texts))
