"""Discovery and evaluation samples from a user's own pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from cudr.errors import InputError
from cudr.files.columns import Columns, shared_columns
from cudr.files.sources import TableSource, source_name
from cudr.files.storage import fingerprint
from cudr.pairs.answer_sets import AnswerSets
from cudr.pairs.files import read_pairs
from cudr.pairs.tokenizing import PairTokenizer
from cudr.pairs.types import PromptPair, Sample, Task, TokenPair, sample_of

_USUAL_TEST_SHARE = 1 / 3
_SPLITTING, _DRAWING = 1, 2  # keep the random numbers of each use apart
_FEWEST_HELD_OUT = 6  # clusters
# Where cudr holds out the test pairs itself, it takes no more than these by default.
_USUAL_DISCOVERY_PAIRS, _USUAL_TEST_PAIRS = 300, 128


class AnalysisPairs(NamedTuple):
    """All that an analysis needs of the data."""

    discovery: Sequence[Sample]  # for each task and repeat
    evaluation: Sequence[Sample]
    set_aside: Sequence[tuple[str, str]]  # where, and why
    # Stored with the results: `data`, `data_fingerprint`, `prompt_format`, `seed`, `in_sample`.
    description: dict[str, Any]


@dataclass(frozen=True)
class Sampling:
    """How samples are drawn from a user's pairs. `PairsDataModule` explains the fields."""

    discovery_pairs: int | None = None
    evaluation_pairs: int | None = None
    repeats: int = 1
    seed: int = 0
    test_share: float | None = None

    def __post_init__(self) -> None:
        for name in ("discovery_pairs", "evaluation_pairs", "repeats"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise InputError(f"{name} must be positive, not {value}.")
        if self.seed < 0:
            raise InputError(f"seed must be 0 or more, not {self.seed}.")
        if not 0 <= (self.test_share or 0) < 1:
            raise InputError(f"test_share must be from 0 to below 1, not {self.test_share}.")


def held_out(
    clusters: Sequence[str], share: float, generator: np.random.Generator
) -> tuple[list[int], list[int]]:
    """The numbers of the pairs that stay and of those held out, each in a random order.

    A cluster stays whole. Nothing is held out where too few clusters would be.
    """
    names = list(dict.fromkeys(clusters))
    count = min(round(share * len(names)), len(names) - 1)
    chosen = generator.permutation(len(names))[: count if count >= _FEWEST_HELD_OUT else 0]
    out, order = {names[at] for at in chosen}, generator.permutation(len(clusters)).tolist()
    return [at for at in order if clusters[at] not in out], [
        at for at in order if clusters[at] in out
    ]


class UserPairs:
    """A user's tables of pairs, read and checked. `PairsDataModule` explains the arguments."""

    def __init__(
        self,
        source: TableSource,
        eval_source: TableSource | None = None,
        columns: Columns | None = None,
        answer_sets: AnswerSets | None = None,
    ) -> None:
        self.name = source_name(source, "pairs")
        with shared_columns(columns) as shared:
            self.pairs = read_pairs(source, shared, answer_sets)
            self.eval_pairs: list[PromptPair] = []
            if eval_source is not None:
                self.eval_pairs = read_pairs(eval_source, shared, answer_sets)

    def tokenised(self, tokenizer: PairTokenizer) -> TokenisedPairs:
        return TokenisedPairs(self, tokenizer)


class TokenisedPairs:
    """A test pair is set aside if the other table has its clean prompt, or its mirror."""

    def __init__(self, given: UserPairs, tokenizer: PairTokenizer) -> None:
        self.name, self.has_test_table = given.name, bool(given.eval_pairs)
        tables = given.pairs, given.eval_pairs or given.pairs
        contents = [[(p.clean, p.corrupt, p.answers, p.wrong_answers) for p in t] for t in tables]
        self.fingerprint = fingerprint(contents)
        pool = _Pool(tokenizer)
        self.rows = pool.usable(given.pairs)
        differ = contents[0] != contents[1]
        self.test_rows = pool.usable(given.eval_pairs, given.pairs) if differ else []
        self.set_aside = pool.set_aside

    def samples(self, sampling: Sampling, hold_out: bool) -> AnalysisPairs:
        """A discovery and an evaluation sample for each repeat.

        `hold_out` says whether to take test pairs from the one table where `sampling` does not say.
        """
        rows, test_rows = self._split(sampling, hold_out)
        discovery_size, test_size = sampling.discovery_pairs, sampling.evaluation_pairs
        if test_rows and not self.has_test_table:
            discovery_size = discovery_size or _USUAL_DISCOVERY_PAIRS
            test_size = test_size or _USUAL_TEST_PAIRS
        discovery, evaluation = [], []
        for repeat in range(sampling.repeats):
            generator = np.random.default_rng([sampling.seed, repeat, _DRAWING])
            found = _drawn(rows, discovery_size, generator)
            tested = _drawn(test_rows or found, test_size, generator)
            discovery.append(_sample(self.name, repeat, found))
            evaluation.append(_sample(self.name, repeat, tested))
        description = {
            "data": [self.name],
            "data_fingerprint": self.fingerprint,
            "prompt_format": "the first token, then the prompt as given",
            "seed": sampling.seed,
            "in_sample": not test_rows,
        }
        return AnalysisPairs(discovery, evaluation, self.set_aside, description)

    def not_tested(self, sampling: Sampling) -> list[TokenPair]:
        """All pairs that may be trained on."""
        return [row.tokens for row in self._split(sampling, hold_out=True)[0]]

    def _split(self, sampling: Sampling, hold_out: bool) -> tuple[list[_Row], list[_Row]]:
        """The same in every repeat, so that no test pair helps to find any repeat's circuit."""
        if self.has_test_table:
            if sampling.test_share:
                raise InputError("Give either pairs to test on or a test_share, and not both.")
            return self.rows, self.test_rows
        share = _USUAL_TEST_SHARE * hold_out if sampling.test_share is None else sampling.test_share
        generator = np.random.default_rng([sampling.seed, 0, _SPLITTING])
        stay, out = held_out([row.cluster for row in self.rows], share, generator)
        if sampling.test_share and not out:
            raise InputError(
                f"A test_share of {share} leaves under {_FEWEST_HELD_OUT} distinct pairs of "
                f"{self.name} for the test."
            )
        return [self.rows[at] for at in sorted(stay)], [self.rows[at] for at in out]


class _Row(NamedTuple):
    text: PromptPair
    tokens: TokenPair
    cluster: str
    spans: list[str]


class _Pool:
    """Tokenises pairs, and keeps a list of those that cannot be used."""

    def __init__(self, tokenizer: PairTokenizer) -> None:
        self.tokenizer = tokenizer
        self.set_aside: list[tuple[str, str]] = []

    def usable(self, texts: Sequence[PromptPair], seen: Sequence[PromptPair] = ()) -> list[_Row]:
        seen_pairs = {self._prompts(pair) for pair in seen}
        seen_clean = {clean for clean, _ in seen_pairs}
        clusters, rows = _clusters([self._prompts(pair) for pair in texts]), []
        for text, tokens in zip(texts, self.tokenizer.pairs(texts), strict=True):
            clean, corrupt = self._prompts(text)
            if tokens is None:
                reason = "no single token tells its answers apart"
            elif clean in seen_clean:
                reason = "its clean prompt is also among the discovery pairs"
            elif (corrupt, clean) in seen_pairs:
                reason = "it is a discovery pair with its prompts swapped"
            else:
                spans = self.tokenizer.token_names(text.clean, text.spans)
                rows.append(_Row(text, tokens, clusters[clean], spans))
                continue
            self.set_aside.append((text.where, reason))
        if not rows:
            raise InputError("{}: {}, and no other pair can be used.".format(*self.set_aside[-1]))
        return rows

    def _prompts(self, pair: PromptPair) -> tuple[str, str]:
        first = self.tokenizer.first_token.text if self.tokenizer.first_token.ids else ""
        return pair.clean.removeprefix(first).strip(), pair.corrupt.removeprefix(first).strip()


def _clusters(prompts: Sequence[tuple[str, str]]) -> dict[str, str]:
    """A cluster for each clean prompt. It shares one with the same pair the other way round."""
    joined, known = DisjointSet(clean for clean, _ in prompts), set(prompts)
    for clean, corrupt in prompts:
        if (corrupt, clean) in known:
            joined.merge(clean, corrupt)
    return {clean: joined[clean] for clean in joined}


def _drawn(
    rows: Sequence[_Row], size: int | None, generator: np.random.Generator
) -> Sequence[_Row]:
    if size is None or size >= len(rows):
        return rows
    return [rows[at] for at in generator.permutation(len(rows))[:size].tolist()]


def _sample(name: str, repeat: int, rows: Sequence[_Row]) -> Sample:
    texts, tokens, clusters, spans = zip(*rows, strict=True)
    return sample_of(Task(name), repeat, tokens, clusters, texts, spans)
