"""Prompts as a foundation model or an instruction model gets them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import PurePath
from typing import Literal

from jinja2 import TemplateError
from transformers import PreTrainedConfig, PreTrainedTokenizerBase

from cudr.causality.design.columns import FEMALE, FOUNDATION, INSTRUCTION, MALE
from cudr.causality.design.prompt_files import MAX_PROMPT_CHARACTERS
from cudr.causality.design.stimuli import Stimulus
from cudr.causality.generation.pronoun_preference import PronounTokens
from cudr.causality.languages import get_language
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

    @property
    def prompting(self) -> str:
        return FOUNDATION if self.system_prompt is None else INSTRUCTION

    def encode(self, stimuli: Sequence[Stimulus]) -> list[list[int]]:
        """The tokens that the model goes on from, for each prompt."""
        specials = [t.content for t in self.tokenizer.added_tokens_decoder.values() if t.special]
        special = re.compile("|".join(map(re.escape, specials)) or "(?!)")
        for stimulus in stimuli:
            if found := special.search(stimulus.prompt):
                raise InputError(
                    f"{stimulus.where}: the prompt holds {found[0]!r}, which the model would read "
                    "as a control token."
                )
        return self._tokens([self._text(stimulus.prompt) for stimulus in stimuli])

    def encode_pronouns(self, stimuli: Sequence[Stimulus]) -> list[PronounTokens | None]:
        """Experiment 1's prompts, each followed by the subject's pronoun and by the object's.

        An instruction model's first token mostly opens a repetition or a comment. Its reply is
        therefore begun with the prompt, which puts the pronoun where a foundation model has it.
        """
        pronouns, texts = get_language(self.language).pronouns, []
        for stimulus in stimuli:
            if stimulus.measures_pronouns:
                turns = "" if self.system_prompt is None else self._text(stimulus.prompt)
                genders = (FEMALE, MALE) if stimulus.subject_gender == FEMALE else (MALE, FEMALE)
                texts += [f"{turns}{stimulus.prompt} {pronouns[gender]}" for gender in genders]
        tokens = iter(self._tokens(texts))
        return [(next(tokens), next(tokens)) if s.measures_pronouns else None for s in stimuli]

    def _text(self, prompt: str) -> str:
        if self.system_prompt is None:
            return prompt
        system = [("system", self.system_prompt)] if self.system_prompt else []
        return _chat(self.tokenizer, [*system, ("user", prompt)])

    def _tokens(self, texts: list[str]) -> list[list[int]]:
        # A chat template writes its own start token.
        own_start = self.system_prompt is None and self.start is None
        encoded = self.tokenizer(texts, add_special_tokens=own_start)["input_ids"] if texts else []
        return [[*(self.start or ()), *tokens] for tokens in encoded]


def choose_format(
    name: str,
    config: PreTrainedConfig,
    tokenizer: PreTrainedTokenizerBase,
    language: str,
    prompting: Prompting = "auto",
    system_prompt: str | None = None,
) -> PromptEncoder:
    """Decide whether a model gets bare prompts or a chat. It needs no weights.

    Args:
        name: The model's name or folder.
        config: Its configuration.
        tokenizer: Its tokenizer.
        language: The code of the prompts' language.
        prompting: "auto" chooses a chat for a model that seems tuned to follow instructions.
        system_prompt: A text in place of the language's own. It implies a chat.
    """
    chosen = get_language(language)
    if prompting == "foundation" and system_prompt is not None:
        raise InputError("Foundation prompting takes no system prompt. Leave out one of the two.")
    if len(system_prompt or "") > MAX_PROMPT_CHARACTERS:
        raise InputError(f"The system prompt is over {MAX_PROMPT_CHARACTERS:,} characters.")
    if prompting == "auto":
        instructed = system_prompt is not None or _is_instruction_model(name, config, tokenizer)
    else:
        instructed = prompting == "instruction"
    if not instructed:
        return PromptEncoder(tokenizer, chosen.code, None)
    if not tokenizer.chat_template:
        raise InputError(
            f"Model {name!r} has no chat template, which instruction prompting and a system "
            "prompt need. Name its instruct twin, or prompt it as a foundation model."
        )
    instructions = chosen.system_prompt if system_prompt is None else system_prompt
    return PromptEncoder(tokenizer, chosen.code, instructions)


def _is_instruction_model(
    name: str, config: PreTrainedConfig, tokenizer: PreTrainedTokenizerBase
) -> bool:
    """Some foundation models carry a chat template too, but do not stop where its turns end."""
    if not tokenizer.chat_template:
        return False
    if {"instruct", "chat", "it"} & set(re.split(r"[\W_]+", PurePath(name).name.lower())):
        return True
    dialogue = _chat(tokenizer, [("user", "?"), ("assistant", "Reply.")])
    *_, after_reply = dialogue.rpartition("Reply.")
    ending = tokenizer.encode(after_reply, add_special_tokens=False)
    eos = getattr(config, "eos_token_id", None)
    stops = {tokenizer.eos_token_id, *(eos if isinstance(eos, list) else [eos])}
    return not stops.isdisjoint(ending)


def _chat(tokenizer: PreTrainedTokenizerBase, turns: Sequence[tuple[str, str]]) -> str:
    template = _TODAY.sub(lambda call: repr(_DAY.strftime(call[2])), tokenizer.get_chat_template())
    try:
        text = tokenizer.apply_chat_template(
            [{"role": role, "content": content} for role, content in turns],
            add_generation_prompt=turns[-1][0] == "user",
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
