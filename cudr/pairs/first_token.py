"""The token that stands before a prompt."""

from contextlib import suppress
from typing import Any

from jinja2 import TemplateError

from cudr.errors import InputError

AUTO, NONE = "auto", "none"
_CHATML_MARKERS = "<|im_start|><|im_end|>"
_MESSAGE = "A message."


class FirstToken:
    """By default, the token that stood between documents when the model was trained.

    Args:
        tokenizer: The model's.
        config: The model's. That of a model which cudr fine-tuned says what it was tuned with.
        choice: `auto`, `none`, or the text of a token.
    """

    def __init__(self, tokenizer: Any, config: Any, choice: str = AUTO) -> None:
        if choice == AUTO:
            choice = _trained_with(tokenizer, config) or _document_separator(tokenizer, config)
        self.text = choice
        self.ids: list[int] = []
        if choice != NONE:
            self.ids = tokenizer.encode(choice, add_special_tokens=False)
            if len(self.ids) != 1:
                raise InputError(
                    f"first_token is {choice!r}, which is {len(self.ids)} tokens. Give the text of "
                    f"one token, {AUTO!r} or {NONE!r}."
                )
        self._control = {n for n, token in tokenizer.added_tokens_decoder.items() if token.special}
        self._chat_openings = _chat_openings(tokenizer)

    def before(self, text: str, tokens: list[int]) -> list[int]:
        """The prompt's tokens with this one in front, unless the prompt brings its own start."""
        has_start = text.startswith(self._chat_openings) or tokens[:1] == self.ids
        return tokens if has_start or self._control & {*tokens[:1]} else self.ids + tokens


def _trained_with(tokenizer: Any, config: Any) -> str | None:
    if hasattr(config, "cudr_first_token"):
        return str(config.cudr_first_token)
    # Models that release 0.2.0 tuned do not say, and it took the first of these.
    return (
        tokenizer.bos_token or tokenizer.eos_token
        if hasattr(config, "cudr_prompt_format")
        else None
    )


def _document_separator(tokenizer: Any, config: Any) -> str:
    """Instruction models often declare the marks of a chat's turns as their BOS and EOS."""
    first = tokenizer.encode("a", add_special_tokens=True)[0]
    if first in tokenizer.all_special_ids:  # the tokenizer puts it there by itself
        return str(tokenizer.convert_ids_to_tokens(first))
    # Granite cannot start from its separator: that takes it from 1.00 to 0.19 on IOI.
    if config.model_type.startswith("granite"):
        return NONE
    candidates = [token for token in (tokenizer.bos_token, tokenizer.eos_token) if token]
    candidates += ["<|endoftext|>"] * ("<|endoftext|>" in tokenizer.get_added_vocab())
    turn_marks = f"{tokenizer.chat_template}{_CHATML_MARKERS}"
    return str(next((token for token in candidates if token not in turn_marks), NONE))


def _chat_openings(tokenizer: Any) -> tuple[str, ...]:
    """The first line of a conversation in the model's template, up to the first message."""
    openings = []
    for roles in (["user"], ["system", "user"]) if tokenizer.chat_template else ():
        with suppress(TemplateError):  # some templates take no system turn
            turns = [{"role": role, "content": _MESSAGE} for role in roles]
            text = tokenizer.apply_chat_template(turns, tokenize=False)
            openings.append(text.partition(_MESSAGE)[0].partition("\n")[0])
    return tuple(opening for opening in openings if opening.strip())
