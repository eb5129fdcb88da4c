"""How continuations are chosen."""

import math
from dataclasses import dataclass
from typing import Literal

from cudr.errors import InputError

MAX_BEAMS = 200
MAX_NEW_TOKENS = 2000
MAX_SAMPLES = 1000
# An instruction model whose reply was begun for it tends to stop at once.
LEAST_TOKENS_OF_BEGUN_REPLY = 6
MAX_BEAM_TOKENS = 20_000  # over all beams of a prompt; the keys and values of each are kept


@dataclass
class Decoding:
    """How continuations are chosen. The defaults are the paper's.

    Args:
        method: Diverse beam search, the likeliest token at each step, or a seeded sample.
        max_new_tokens: The longest continuation. By default 18, and 25 in Experiment 2.
        num_beams: Beams of the diverse search, over all groups.
        num_beam_groups: Groups that the beams divide into. One group is plain beam search.
        diversity_penalty: What a token costs for each beam of an earlier group that took it.
        length_penalty: A hypothesis scores its sum divided by its length to this power.
        temperature: Sampling divides the logits by this.
        top_k: Sampling keeps this many tokens, or all if 0.
        top_p: Sampling keeps the fewest tokens that hold this much probability.
        seed: With a prompt's row number, this fixes its sample.
        samples: How many continuations sampling draws for each prompt.
        min_new_tokens: No continuation ends before it has so many tokens. By default 6 for an
            instruction model whose reply is begun with the prompt, and else 0.
    """

    method: Literal["diverse_beam", "greedy", "sample"] = "diverse_beam"
    max_new_tokens: int | None = None
    num_beams: int = 10
    num_beam_groups: int = 10
    diversity_penalty: float = 0.6
    length_penalty: float = 1.0
    temperature: float = 1.0
    top_k: int = 0
    top_p: float = 1.0
    seed: int = 0
    samples: int = 1
    min_new_tokens: int | None = None

    def __post_init__(self) -> None:
        groups = self.num_beam_groups
        longest = min(MAX_NEW_TOKENS, MAX_BEAM_TOKENS // max(self.beams, 1))
        rules = {
            "method": (
                self.method in ("diverse_beam", "greedy", "sample"),
                "diverse_beam, greedy or sample",
            ),
            "num_beams": (1 <= self.num_beams <= MAX_BEAMS, f"from 1 to {MAX_BEAMS}"),
            "max_new_tokens": (
                self.max_new_tokens is None or 1 <= self.max_new_tokens <= longest,
                f"from 1 to {longest:,}" + f" with {self.beams} beams" * (longest < MAX_NEW_TOKENS),
            ),
            "num_beam_groups": (
                groups >= 1 and self.num_beams % groups == 0,
                f"a divisor of num_beams, which is {self.num_beams}",
            ),
            "diversity_penalty": (0 <= self.diversity_penalty < math.inf, "0 or more"),
            "length_penalty": (abs(self.length_penalty) <= 10, "from -10 to 10"),
            "temperature": (0.001 <= self.temperature < math.inf, "0.001 or more"),
            "top_k": (self.top_k >= 0, "0 or more"),
            "top_p": (0 < self.top_p <= 1, "above 0 and at most 1"),
            "samples": (1 <= self.samples <= MAX_SAMPLES, f"from 1 to {MAX_SAMPLES:,}"),
            "min_new_tokens": (
                0 <= (self.min_new_tokens or 0) <= self.new_tokens(),
                f"from 0 to max_new_tokens, which is {self.new_tokens()}",
            ),
        }
        for name, (holds, rule) in rules.items():
            if not holds:
                raise InputError(f"decoding.{name} is {getattr(self, name)!r}. It must be {rule}.")
        for name in ("temperature", "top_k", "top_p", "samples"):
            if self.method != "sample" and getattr(self, name) != getattr(Decoding, name):
                raise InputError(
                    f"decoding.{name} has an effect only if decoding.method is sample."
                )

    @property
    def beams(self) -> int:
        return self.num_beams if self.method == "diverse_beam" else 1

    def new_tokens(self, experiment: int = 1) -> int:
        return self.max_new_tokens or {1: 18, 2: 25}[experiment]

    def least_tokens(self, reply_begun: bool = False) -> int:
        if self.min_new_tokens is None:
            return LEAST_TOKENS_OF_BEGUN_REPLY if reply_begun else 0
        return self.min_new_tokens
