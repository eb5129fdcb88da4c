"""From pairs of text to pairs of tokens. This is the one place that adds their first token."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain
from typing import Any

from cudr.errors import InputError
from cudr.pairs.first_token import AUTO, FirstToken
from cudr.pairs.types import PromptPair, Span, TokenPair, shared_length

# No tokenizer averages more, so longer text is refused without tokenising it.
_MAX_CHARACTERS_PER_TOKEN = 50
_LONGEST_PROMPT = 1_000_000
_TEXTS_AT_A_TIME = 1000  # the tokenizer's own records are many times larger than the tokens


class PairTokenizer:
    """Tokenises pairs for one model, and refuses those that it cannot take.

    Args:
        tokenizer: The model's Hugging Face tokenizer.
        config: The model's config.
        first_token: What stands before a prompt: `auto`, `none`, or the text of a token.
    """

    def __init__(self, tokenizer: Any, config: Any, first_token: str = AUTO) -> None:
        self.tokenizer, self.config = tokenizer, config
        self.first_token = FirstToken(tokenizer, config, first_token)
        self.context = context_length(config)
        self._anchor = self._encode(["\n"])[0]
        self.continuation = cache(self._continuation)

    def prompts(self, texts: Sequence[str], places: Sequence[str]) -> list[list[int]]:
        for text, where in zip(texts, places, strict=True):
            self._require_short(text, where)
        return list(map(self.first_token.before, texts, self._encode(texts), strict=True))

    def pairs(self, pairs: Sequence[PromptPair]) -> list[TokenPair | None]:
        """None stands for a pair whose answers no single token tells apart."""
        places = [pair.where for pair in pairs]
        originals = self.prompts([pair.clean for pair in pairs], places)
        counterfactuals = self.prompts([pair.corrupt for pair in pairs], places)
        return [
            self.decided(original, counterfactual, pair.answers, pair.wrong_answers, pair.where)
            for pair, original, counterfactual in zip(
                pairs, originals, counterfactuals, strict=True
            )
        ]

    def token_names(self, text: str, spans: Sequence[Span]) -> list[str]:
        """For each token of the prompt `text`, the first span that it reaches into, or ""."""
        if not spans:
            return []
        encoded = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        names = [
            next((span.name for span in spans if start < span.end and span.start < end), "")
            for start, end in encoded["offset_mapping"]
        ]
        added = len(self.first_token.before(text, encoded["input_ids"])) - len(names)
        return [""] * added + names

    def decided(
        self,
        original: list[int],
        counterfactual: list[int],
        answers: Iterable[str | int],
        wrong_answers: Iterable[str | int],
        where: str,
    ) -> TokenPair | None:
        """Append to both prompts the tokens that all answers begin with; the next one decides."""
        right, wrong = (
            [self._answer(answer, where) for answer in group] for group in (answers, wrong_answers)
        )
        shared = right[0][: shared_length(*right, *wrong)]
        longest = max(len(original), len(counterfactual)) + len(shared)
        if longest > self.context:
            raise self._too_long(where, f"{longest:,} tokens")
        if {tuple(original), tuple(counterfactual)} & {(), tuple(self.first_token.ids)}:
            raise InputError(f"{where}: a prompt is empty.")
        require_in_vocabulary(chain(original, counterfactual, *right, *wrong), self.config, where)
        if any(len(tokens) == len(shared) for tokens in right + wrong):
            return None
        first, second = (sorted({t[len(shared)] for t in group}) for group in (right, wrong))
        if set(first) & set(second):
            return None
        return TokenPair(original + shared, counterfactual + shared, first, second)

    def _answer(self, answer: str | int, where: str) -> list[int]:
        if isinstance(answer, str):
            self._require_short(answer, where)
            return self.continuation(answer)
        return [answer]

    def _continuation(self, text: str) -> list[int]:
        """Tokens for text inside a prompt. At the very start, some tokenizers add a space."""
        (anchored,), length = self._encode(["\n" + text]), len(self._anchor)
        return anchored[length:] if anchored[:length] == self._anchor else self._encode([text])[0]

    def _encode(self, texts: Sequence[str]) -> list[list[int]]:
        tokens = []
        for start in range(0, len(texts), _TEXTS_AT_A_TIME):
            batch = list(texts[start : start + _TEXTS_AT_A_TIME])
            options = {"add_special_tokens": False, "return_attention_mask": False}
            tokens += self.tokenizer(batch, **options, verbose=False)["input_ids"]
        return tokens

    def _require_short(self, text: str, where: str) -> None:
        if len(text) > self.context * _MAX_CHARACTERS_PER_TOKEN:
            raise self._too_long(where, f"{len(text):,} characters")

    def _too_long(self, where: str, length: str) -> InputError:
        return InputError(
            f"{where}: a text of {length} is past the model's context of {self.context:,} tokens."
        )


def context_length(config: Any) -> int:
    """The most tokens that the model takes. Some, such as Mamba, name no limit."""
    return getattr(config.get_text_config(), "max_position_embeddings", None) or _LONGEST_PROMPT


def require_in_vocabulary(tokens: Iterable[int], config: Any, where: str) -> None:
    """A tokenizer may have more tokens than its model, when some were added to it alone."""
    size, numbers = config.get_text_config().vocab_size, list(tokens)
    for token in (min(numbers), max(numbers)):
        if not 0 <= token < size:
            raise InputError(
                f"{where}: token {token} is outside the model's {size:,} tokens. Do the model and "
                "the tokenizer, or the token numbers, belong together?"
            )
