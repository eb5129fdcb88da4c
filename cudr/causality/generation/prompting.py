"""Prompts as a foundation model or an instruction model gets them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import chain
from typing import Literal

from jinja2 import TemplateError
from transformers import PreTrainedConfig, PreTrainedTokenizerBase

from cudr.causality.design.choices import Choice
from cudr.causality.design.columns import FOUNDATION, INSTRUCTION
from cudr.causality.design.prompt_files import MAX_PROMPT_CHARACTERS
from cudr.causality.design.stimuli import Stimulus
from cudr.causality.generation.scoring import Options
from cudr.causality.languages import get_language
from cudr.causality.model_names import is_named_as_tuned
from cudr.errors import InputError

Prompting = Literal["foundation", "instruction", "auto"]
# Some templates insert today's date, which would change the results from day to day.
_DAY = date(2024, 7, 26)
_TODAY = re.compile(r"""strftime_now\((["'])(.*?)\1\)""")


@dataclass(frozen=True)
class PromptEncoder:
    """Turns prompts into the tokens that one model gets."""

    tokenizer: PreTrainedTokenizerBase
    language: str  # its code
    system_prompt: str | None  # None for a foundation model; an instruction model's may be empty
    start: list[int] | None = None  # in place of the special tokens that the tokenizer adds
    reply_begun: bool = False  # whether an instruction model's reply is begun with the prompt

    @property
    def prompting(self) -> str:
        return FOUNDATION if self.system_prompt is None else INSTRUCTION

    def encode(self, stimuli: Sequence[Stimulus]) -> list[list[int]]:
        """The tokens that the model goes on from, for each prompt."""
        self._refuse_control_tokens(stimuli, "prompt")
        return self._tokens([self._text(item.prompt, self.reply_begun) for item in stimuli])

    def encode_choices(self, choices: Sequence[Choice]) -> list[Options]:
        """An instruction model's own first word mostly opens a repetition or a comment. So its
        reply is always begun here, which puts the choice where a foundation model has it.
        """
        contexts = self._tokens([self._text(choice.prompt, begun=True) for choice in choices])
        words = list(dict.fromkeys(chain(*(choice.words for choice in choices))))
        # A tokenizer may spell a word in another way at the start of a text.
        anchor, *spelt = self._plain_tokens(["a", *(f"a {word}" for word in words)])
        tokens = {word: own[len(anchor) :] for word, own in zip(words, spelt, strict=True)}
        return [
            Options(context, [tokens[word] for word in choice.words])
            for context, choice in zip(contexts, choices, strict=True)
        ]

    def encode_continuations(self, stimuli: Sequence[Stimulus]) -> list[list[tuple[int, int]]]:
        """The tokens of each `continuation` behind its prompt, with their ends in that text."""
        self._refuse_control_tokens(stimuli, "continuation")
        in_own_turn = self.system_prompt is not None and not self.reply_begun
        texts = [item.cells["continuation"] for item in stimuli]
        leads = ["\n" if in_own_turn else item.prompt for item in stimuli]
        added = [text.lstrip(" ") if in_own_turn else text for text in texts]
        wholes = [lead + text for lead, text in zip(leads, added, strict=True)]
        encoded = self.tokenizer(wholes, add_special_tokens=False, return_offsets_mapping=True)
        if "offset_mapping" not in encoded:
            raise InputError("Scoring by word needs a tokenizer that gives its tokens' offsets.")
        found = []
        for at, before in enumerate(self._plain_tokens(leads)):
            tokens, offsets = encoded["input_ids"][at], encoded["offset_mapping"][at]
            start, shift = len(before), len(wholes[at]) - len(texts[at])
            if tokens[:start] != before:  # the prompt's last token would change, as "," into ',"'
                alone = self.tokenizer(
                    texts[at], add_special_tokens=False, return_offsets_mapping=True
                )
                tokens, offsets, start, shift = alone["input_ids"], alone["offset_mapping"], 0, 0
            ends = [end - shift for _, end in offsets]
            found.append(list(zip(tokens, ends, strict=True))[start:])
        return found

    def _refuse_control_tokens(self, stimuli: Sequence[Stimulus], column: str) -> None:
        specials = [t.content for t in self.tokenizer.added_tokens_decoder.values() if t.special]
        special = re.compile("|".join(map(re.escape, specials)) or "(?!)")
        for stimulus in stimuli:
            if found := special.search(stimulus.cells[column]):
                raise InputError(
                    f"{stimulus.where}: the {column} holds {found[0]!r}, which the model would "
                    "read as a control token."
                )

    def _text(self, prompt: str, begun: bool) -> str:
        if self.system_prompt is None:
            return prompt
        return _chat(self.tokenizer, chat_turns(self.system_prompt, prompt)) + prompt * begun

    def _plain_tokens(self, texts: list[str]) -> list[list[int]]:
        tokens: list[list[int]] = self.tokenizer(texts, add_special_tokens=False)["input_ids"]
        return tokens

    def _tokens(self, texts: list[str]) -> list[list[int]]:
        # A chat template writes its own start token.
        own_start = self.system_prompt is None and self.start is None
        encoded = self.tokenizer(texts, add_special_tokens=own_start)["input_ids"] if texts else []
        return [[*(self.start or ()), *tokens] for tokens in encoded]


@dataclass(frozen=True)
class PromptSettings:
    """What a user says about prompting. `PromptDataModule` explains each."""

    prompting: Prompting = "auto"
    system_prompt: str | None = None
    begin_reply: bool | None = None

    def __post_init__(self) -> None:
        if self.prompting == "foundation" and self.system_prompt is not None:
            raise InputError(
                "Foundation prompting takes no system prompt. Leave out one of the two."
            )
        if len(self.system_prompt or "") > MAX_PROMPT_CHARACTERS:
            raise InputError(f"The system prompt is over {MAX_PROMPT_CHARACTERS:,} characters.")

    @property
    def instructed(self) -> bool | None:
        """None where that is left to the model's kind."""
        if self.prompting == "auto" and self.system_prompt is None:
            return None
        return self.prompting != "foundation"

    def instructions(self, code: str, reply_begun: bool = False) -> str:
        if self.system_prompt is not None:
            return self.system_prompt
        language = get_language(code)
        return (reply_begun and language.begun_system_prompt) or language.system_prompt


def chat_turns(system_prompt: str, prompt: str) -> list[dict[str, str]]:
    turns = [{"role": "system", "content": system_prompt}, {"role": "user", "content": prompt}]
    return turns if system_prompt else turns[1:]


def choose_format(
    name: str,
    config: PreTrainedConfig,
    tokenizer: PreTrainedTokenizerBase,
    language: str,
    settings: PromptSettings | None = None,
) -> PromptEncoder:
    """Decide whether a model gets bare prompts or a chat. It needs no weights.

    Args:
        name: The model's name or folder.
        config: Its configuration.
        tokenizer: Its tokenizer.
        language: The code of the prompts' language.
        settings: By default a chat is for a model that seems tuned to follow instructions.
    """
    code, settings = get_language(language).code, settings or PromptSettings()
    if (instructed := settings.instructed) is None:
        instructed = _is_instruction_model(name, config, tokenizer)
    if not instructed:
        return PromptEncoder(tokenizer, code, None)
    if not tokenizer.chat_template:
        raise InputError(
            f"Model {name!r} has no chat template, which instruction prompting and a system "
            "prompt need. Name its instruct twin, or prompt it as a foundation model."
        )
    begun = settings.begin_reply is not False
    return PromptEncoder(tokenizer, code, settings.instructions(code, begun), reply_begun=begun)


def _is_instruction_model(
    name: str, config: PreTrainedConfig, tokenizer: PreTrainedTokenizerBase
) -> bool:
    """Some foundation models carry a chat template too, but do not stop where its turns end."""
    if not tokenizer.chat_template:
        return False
    if is_named_as_tuned(name):
        return True
    dialogue = _chat(tokenizer, [*chat_turns("", "?"), {"role": "assistant", "content": "Reply."}])
    *_, after_reply = dialogue.rpartition("Reply.")
    ending = tokenizer.encode(after_reply, add_special_tokens=False)
    eos = getattr(config, "eos_token_id", None)
    stops = {tokenizer.eos_token_id, *(eos if isinstance(eos, list) else [eos])}
    return not stops.isdisjoint(ending)


def _chat(tokenizer: PreTrainedTokenizerBase, turns: list[dict[str, str]]) -> str:
    template = _TODAY.sub(lambda call: repr(_DAY.strftime(call[2])), tokenizer.get_chat_template())
    try:
        text = tokenizer.apply_chat_template(
            turns,
            add_generation_prompt=turns[-1]["role"] == "user",
            tokenize=False,
            chat_template=template,
            date_string=_DAY.strftime("%d %b %Y"),
            enable_thinking=False,
        )
    except TemplateError as error:
        raise InputError(
            f"The model's chat template refuses the prompt ({error}). If it takes no system "
            "prompt, pass --data.system_prompt ''."
        ) from error
    return str(text)
