"""Minimal pairs of prompts, as text and as tokens: what every circuit is found on."""

from typing import NamedTuple


class PromptPair(NamedTuple):
    """`answers` are right after `clean`, and `wrong_answers` are wrong there."""

    clean: str
    corrupt: str
    answers: tuple[str, ...]
    wrong_answers: tuple[str, ...]
    where: str = ""  # the file and row, for messages


class TokenPair(NamedTuple):
    """Both prompts up to the deciding token, and the candidates for that token."""

    original: list[int]
    counterfactual: list[int]
    answers: list[int]
    wrong_answers: list[int]
