"""Greedy and sampled continuations from a model behind an OpenAI-compatible endpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cudr.causality.decoding import Decoding
from cudr.causality.design.columns import FOUNDATION, INSTRUCTION
from cudr.causality.design.stimuli import Stimulus
from cudr.causality.generation.journal import Entry, Journal
from cudr.causality.generation.prompting import PromptSettings, chat_turns
from cudr.causality.model_names import is_named_as_tuned
from cudr.console import say
from cudr.discourse.writers.endpoint import EndpointModel
from cudr.errors import InputError
from cudr.files.storage import fingerprint


@dataclass(frozen=True)
class Requests:
    """How prompts are put to a server. It uses only what the API itself defines, since a server
    that does not know an option may ignore it without a word.
    """

    decoding: Decoding
    system_prompt: str | None  # None for a foundation model

    @classmethod
    def of(cls, name: str, decoding: Decoding, settings: PromptSettings, language: str) -> Requests:
        lacking = {
            "a beam search": decoding.method == "diverse_beam",
            "top_k": decoding.top_k,
            "min_new_tokens": decoding.min_new_tokens,
            "a way to begin a reply": settings.begin_reply,
        }
        for what in (what for what, is_asked in lacking.items() if is_asked):
            raise InputError(f"The endpoint's API has not got {what}. Leave that option out.")
        if settings.instructed is None and not is_named_as_tuned(name):
            raise InputError(
                f"The name {name!r} does not show whether the model follows instructions. Give "
                "--data.prompting instruction or --data.prompting foundation."
            )
        return cls(
            decoding, None if settings.instructed is False else settings.instructions(language)
        )

    @property
    def prompting(self) -> str:
        return FOUNDATION if self.system_prompt is None else INSTRUCTION

    def require_sampling(self, model: EndpointModel) -> None:
        """Some servers take a temperature and decode greedily all the same."""
        probe = Stimulus({}, "Here are ten random words:", 1, None, "")
        bodies = [self.body(probe, row) | {"temperature": 1.0, "top_p": 1.0} for row in range(4)]
        replies: set[str] = set()
        model.complete(bodies, lambda _, text: replies.add(text))
        if len(replies) == 1:
            raise InputError(
                "The endpoint gives one reply whatever the seed, so it does not sample. "
                "`transformers serve` samples only if the model's generation_config.json has "
                "do_sample: true."
            )

    def body(self, stimulus: Stimulus, row: int) -> dict[str, Any]:
        decoding = self.decoding
        body: dict[str, Any] = {"max_tokens": decoding.new_tokens(stimulus.experiment)}
        if decoding.method == "sample":
            seed = int(fingerprint(decoding.seed, row), 16) % 2**31
            body |= {"temperature": decoding.temperature, "top_p": decoding.top_p, "seed": seed}
        else:
            body |= {"temperature": 0}
        if self.system_prompt is None:
            return body | {"prompt": stimulus.prompt}
        return body | {"messages": chat_turns(self.system_prompt, stimulus.prompt)}


def served_continuations(
    model: EndpointModel, bodies: Sequence[dict[str, Any]], journal: Journal
) -> dict[int, Entry]:
    """Each row's entry. A reply is in the journal as soon as it comes, and is never asked again."""
    done = journal.read()
    if done:
        say(f"An earlier attempt finished {len(done):,}.")
    rows = [row for row in range(len(bodies)) if row not in done]
    model.complete(
        [bodies[row] for row in rows], lambda at, text: journal.add([(rows[at], text, {})])
    )
    if missing := len(bodies) - len(found := journal.read()):
        raise InputError(f"{missing:,} prompts have no continuation yet. Run the command again.")
    return found
