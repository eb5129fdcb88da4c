"""Discovery and evaluation samples from a user's own pairs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cudr.errors import InputError
from cudr.files.storage import fingerprint
from cudr.pairs.tokenizing import PairTokenizer
from cudr.pairs.types import PromptPair, Sample, Task, sample_of


class PairSamples(NamedTuple):
    discovery: Sample
    evaluation: Sample
    set_aside: list[tuple[str, str]]
    description: dict[str, Any]


def pair_samples(
    name: str,
    pairs: Sequence[PromptPair],
    eval_pairs: Sequence[PromptPair] | None,
    tokenizer: PairTokenizer,
) -> PairSamples:
    """An evaluation pair is set aside if discovery has seen its clean prompt, or its mirror."""
    set_aside: list[tuple[str, str]] = []

    def sample(texts: Sequence[PromptPair], earlier: Sequence[PromptPair]) -> Sample:
        seen = {bare(pair.clean) for pair in earlier}
        mirrors = {(bare(pair.corrupt), bare(pair.clean)) for pair in earlier}
        tokens = tokenizer.pairs(texts)
        for index, (text, pair) in enumerate(zip(texts, tokens, strict=True)):
            if pair is None:
                reason = "no single token tells its answers apart"
            elif bare(text.clean) in seen:
                reason = "its clean prompt is also among the discovery pairs"
            elif (bare(text.clean), bare(text.corrupt)) in mirrors:
                reason = "it is a discovery pair with its prompts swapped"
            else:
                continue
            set_aside.append((text.where, reason))
            tokens[index] = None
        if not any(tokens):
            raise InputError("{}: {}, and no other pair can be used.".format(*set_aside[-1]))
        return sample_of(Task(name), 0, tokens, [text.clean for text in texts], texts)

    def bare(prompt: str) -> str:
        return prompt.removeprefix(tokenizer.bos_text).strip()

    discovery = evaluation = sample(pairs, ())
    contents = [[pair[:4] for pair in given] for given in (pairs, eval_pairs or pairs)]
    in_sample = contents[0] == contents[1]
    if eval_pairs and not in_sample:
        evaluation = sample(eval_pairs, pairs)
    description = {
        "data": [name],
        "data_fingerprint": fingerprint(contents),
        "prompt_format": "BOS, then the prompt as given",
        "seed": 0,
        "in_sample": in_sample,
    }
    return PairSamples(discovery, evaluation, set_aside, description)
