"""From a batch of tokenised prompts to their continuations."""

from collections.abc import Sequence
from typing import NamedTuple

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from cudr.causality.beam_search import diverse_beam_search
from cudr.causality.decoding import Decoding
from cudr.causality.generation.pronoun_preference import PronounTokens, pronoun_preferences
from cudr.causality.generation.sampling import greedy_or_sampled
from cudr.causality.generation.steppers import SteppedModel

__all__ = ["Continuation", "ContinuationGenerator", "Decoding", "PromptBatch"]

# On a CPU, larger batches spend on fresh memory what they gain in the products.
CPU_BATCH_SIZE, GPU_BATCH_SIZE = 16, 64


class PromptBatch(NamedTuple):
    """Prompts with one length limit. There may be none."""

    rows: Sequence[int]  # places in the whole input
    input_ids: Sequence[Sequence[int]]
    pronouns: Sequence[PronounTokens | None]
    new_tokens: int


class Continuation(NamedTuple):
    row: int
    text: str
    pronoun_preference: float | None


class ContinuationGenerator:
    """It keeps copies of the weights for speed: build a new one if they change."""

    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, decoding: Decoding
    ) -> None:
        self.model, self.tokenizer, self.decoding = SteppedModel(model), tokenizer, decoding

    def __call__(self, batch: PromptBatch) -> list[Continuation]:
        texts = map(self._text, batch.input_ids, self.new_tokens(batch))
        preferences = iter(pronoun_preferences(self.model, list(filter(None, batch.pronouns))))
        return [
            Continuation(row, text, next(preferences) if pronouns else None)
            for row, text, pronouns in zip(batch.rows, texts, batch.pronouns, strict=True)
        ]

    def new_tokens(self, batch: PromptBatch) -> Sequence[Sequence[int]]:
        if self.decoding.method != "diverse_beam":
            return greedy_or_sampled(
                self.model, batch.input_ids, batch.rows, self.decoding, batch.new_tokens
            )
        found = diverse_beam_search(
            self.model, batch.input_ids, self.decoding, batch.new_tokens, best_only=True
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
