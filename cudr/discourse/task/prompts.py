"""The CuDR prompt: two options, a first argument, and a slot of fixed width for the connective."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import Formatter
from typing import Any, NamedTuple, Self

from cudr.discourse.relations import CONNECTIVES
from cudr.discourse.task.corpus import Instance
from cudr.errors import InputError
from cudr.pairs.tokenizing import PairTokenizer
from cudr.pairs.types import Span, TokenPair


@dataclass(frozen=True)
class PromptFormat:
    """How a CuDR instance is shown. A fine-tuned model keeps its format in its config.json.

    Args:
        template: The text before the connective, with {first}, {second} and {arg1}.
        filler: Its last token fills the slot from the left, so that no connective moves the
            tokens after it.
    """

    template: str = (
        'Please finish the discourse by choosing one of the two options: "{first}" or "{second}"\n'
        "To complete: {arg1},"
    )
    filler: str = " ..."

    def __post_init__(self) -> None:
        try:
            slots = {
                tuple(slot) for _, *slot in Formatter().parse(self.template) if slot[0] is not None
            }
        except ValueError as error:
            raise InputError(f"The prompt template cannot be read: {error}.") from error
        if not slots <= {(name, "", None) for name in ("first", "second", "arg1")}:
            raise InputError("The prompt template may hold only {first}, {second} and {arg1}.")

    @classmethod
    def of(cls, config: Any) -> Self:
        return cls(**getattr(config, "cudr_prompt_format", {}))

    def context(self, arg1: str, first: str, second: str) -> str:
        return self.template.format(arg1=arg1, first=first, second=second)


class Choice(NamedTuple):
    """The text of one pair. The original run calls for `option`, the counterfactual for `other`."""

    arg1: str
    connective: str
    option: str
    other_arg1: str
    other_connective: str
    other: str
    option_first: bool
    where: str

    @classmethod
    def of(cls, instance: Instance, option_first: bool) -> Self:
        record, sense, other = instance
        original = record.arg1, CONNECTIVES[sense], record.continuations[sense]
        counterfactual = record.arg1, CONNECTIVES[other], record.continuations[other]
        return cls(*original, *counterfactual, option_first, record.where)

    @classmethod
    def of_twin(cls, instance: Instance, option_first: bool) -> Self:
        """The counterfactual run keeps the connective, and has the twin's other first argument."""
        choice = cls.of(instance, option_first)
        return choice._replace(other_arg1=instance.record.twin, other_connective=choice.connective)

    def __str__(self) -> str:
        swapped = f"{self.other_arg1}, " if self.other_arg1 != self.arg1 else ""
        original = f"{self.arg1}, {self.connective} {self.option}"
        return f"{original} | {swapped}{self.other_connective} {self.other}"


def overlap(option: str, other: str) -> bool:
    """Whether one option begins with the other, so that no token decides between them."""
    return option.startswith(other) or other.startswith(option)


class CudrEncoder:
    def __init__(self, tokenizer: PairTokenizer, prompt_format: PromptFormat) -> None:
        self.tokenizer, self.format = tokenizer, prompt_format
        words = {word: tokenizer.continuation(f" {word}") for word in CONNECTIVES.values()}
        width, filler = max(map(len, words.values())), tokenizer.continuation(self.format.filler)
        if not filler:
            raise InputError("The prompt format's filler is empty.")
        words[""] = []
        self.slots = {
            word: filler[-1:] * (width - len(tokens)) + tokens for word, tokens in words.items()
        }

    def __call__(self, choices: Sequence[Choice]) -> list[TokenPair | None]:
        """None stands for a choice whose options no single token tells apart."""
        texts = {}
        for choice in choices:
            for arg1 in (choice.arg1, choice.other_arg1):
                texts[self._context(choice, arg1)] = choice.where
        tokens = self.tokenizer.prompts(list(texts), list(texts.values()))
        contexts = dict(zip(texts, tokens, strict=True))
        return [
            self.tokenizer.decided(
                contexts[self._context(choice, choice.arg1)] + self.slots[choice.connective],
                contexts[self._context(choice, choice.other_arg1)]
                + self.slots[choice.other_connective],
                [f" {choice.option}"],
                [f" {choice.other}"],
                choice.where,
            )
            for choice in choices
        ]

    def token_names(self, choice: Choice) -> list[str]:
        """The span of each token of the original prompt, up to the connective."""
        options = [("right_option", choice.option), ("wrong_option", choice.other)]
        first, second = options if choice.option_first else options[::-1]
        fields = {"first": first, "second": second, "arg1": ("first_argument", choice.arg1)}
        text, spans = "", []
        for literal, field, *_ in Formatter().parse(self.format.template):
            text += literal
            if field:
                name, words = fields[field]
                spans.append(Span(name, len(text), len(text) + len(words)))
                text += words
        names = self.tokenizer.token_names(text, [*spans, Span("instruction", 0, len(text))])
        return names + ["connective"] * len(self.slots[choice.connective])

    def _context(self, choice: Choice, arg1: str) -> str:
        first, second = (choice.option, choice.other)[:: 1 if choice.option_first else -1]
        return self.format.context(arg1, first, second)
