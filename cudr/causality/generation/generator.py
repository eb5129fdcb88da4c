"""From a batch of tokenised prompts to their continuations."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from cudr.causality.beam_search import diverse_beam_search
from cudr.causality.decoding import Decoding
from cudr.causality.design.columns import PRONOUNS
from cudr.causality.generation.sampling import greedy_or_sampled
from cudr.causality.generation.scoring import Options, preferences
from cudr.causality.generation.steppers import SteppedModel

__all__ = ["Continuation", "ContinuationGenerator", "Decoding", "PromptBatch"]

# On a CPU, larger batches spend on fresh memory what they gain in the products.
CPU_BATCH_SIZE, GPU_BATCH_SIZE = 16, 64


class PromptBatch(NamedTuple):
    """Prompts with one length limit. There may be none."""

    rows: Sequence[int]  # places in the whole input
    input_ids: Sequence[Sequence[int]]
    choices: Sequence[Mapping[str, Options]]  # each prompt's, by their column of the output
    new_tokens: int
    least_tokens: int = 0


class Continuation(NamedTuple):
    row: int
    text: str
    preferences: dict[str, float]  # by their column of the output

    @property
    def pronoun_preference(self) -> float | None:
        return self.preferences.get(PRONOUNS)


class ContinuationGenerator:
    """It keeps copies of the weights for speed: build a new one if they change."""

    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, decoding: Decoding
    ) -> None:
        self.model, self.tokenizer, self.decoding = SteppedModel(model), tokenizer, decoding

    def __call__(self, batch: PromptBatch) -> list[Continuation]:
        texts = map(self._text, batch.input_ids, self.new_tokens(batch), strict=True)
        shares = iter(preferences(self.model, [c for own in batch.choices for c in own.values()]))
        return [
            Continuation(row, text, {column: next(shares) for column in choices})
            for row, text, choices in zip(batch.rows, texts, batch.choices, strict=True)
        ]

    def new_tokens(self, batch: PromptBatch) -> Sequence[Sequence[int]]:
        rows, prompts, _, most, least = batch
        if self.decoding.method != "diverse_beam":
            return greedy_or_sampled(self.model, prompts, rows, self.decoding, most, least)
        found = diverse_beam_search(
            self.model, prompts, self.decoding, most, best_only=True, least_tokens=least
        )
        return [hypotheses[0].tokens for hypotheses in found]

    def _text(self, prompt: Sequence[int], new: Sequence[int]) -> str:
        before, whole, alone = self.tokenizer.batch_decode(
            [list(prompt), [*prompt, *new], list(new)],
            skip_special_tokens=True,
            clean_up_tokenization_spaces=False,
        )
        # Decoded alone, a SentencePiece continuation loses the space that starts its first word.
        return whole.removeprefix(before) if whole.startswith(before) else alone
