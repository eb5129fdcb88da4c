"""Discovery and evaluation samples from a user's own pairs."""

from collections.abc import Container, Sequence
from typing import Any, NamedTuple

from cudr.errors import InputError
from cudr.pairs import PromptPair, Sample, Task, sample_of
from cudr.storage import fingerprint
from cudr.tokenizing import PairTokenizer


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
    """An evaluation pair whose clean prompt discovery has seen is set aside."""
    set_aside: list[tuple[str, str]] = []

    def sample(texts: Sequence[PromptPair], seen: Container[tuple[int, ...]]) -> Sample:
        tokens = tokenizer.pairs(texts)
        for index, (text, pair) in enumerate(zip(texts, tokens, strict=True)):
            if pair is None:
                set_aside.append((text.where, "no single token tells its answers apart"))
            elif tuple(pair.original) in seen:
                set_aside.append((text.where, "its clean prompt is also among the discovery pairs"))
                tokens[index] = None
        if not any(tokens):
            raise InputError("{}: {}, and no other pair can be used.".format(*set_aside[-1]))
        return sample_of(Task(name), 0, tokens, [text.clean for text in texts], texts)

    discovery = evaluation = sample(pairs, ())
    contents = [[pair[:4] for pair in given] for given in (pairs, eval_pairs or pairs)]
    in_sample = contents[0] == contents[1]
    if eval_pairs and not in_sample:
        evaluation = sample(eval_pairs, {tuple(pair.original) for pair in discovery.pairs})
    description = {
        "data": [name],
        "data_fingerprint": fingerprint(contents),
        "prompt_format": "BOS, then the prompt as given",
        "seed": 0,
        "in_sample": in_sample,
    }
    return PairSamples(discovery, evaluation, set_aside, description)
