"""Figures in a table: rounded for the page, and whole for its CSV file."""

import math
from typing import Self


class Number(str):
    """A cell's text. `parts` are its value under "", and such others as `low`, `high` and `p`."""

    parts: dict[str, float | None]

    def __new__(cls, text: str, value: float | None = None, **others: float | None) -> Self:
        cell = super().__new__(cls, text)
        cell.parts = {"": value, **others}
        return cell


def number(value: float | None, digits: int = 2) -> Number:
    """A dash stands where there is no figure.

    >>> number(0.126), number(float("nan")), number(-0.001)
    ('0.13', '–', '0.00')
    """
    return Number("–" if value is None or math.isnan(value) else f"{value:z.{digits}f}", value)


def with_margin(value: float, margin: float) -> Number:
    """
    >>> with_margin(0.912, 0.034)
    '0.91±0.03'
    """
    text = number(value) if math.isnan(margin) else f"{number(value)}±{number(margin)}"
    return Number(text, value, low=value - margin, high=value + margin)


def p_value(p: float) -> str:
    """
    >>> p_value(0.0421), p_value(3.21e-9), p_value(0.0)
    ('p = 0.042', 'p = 3.2e-09', 'p < 1e-300')
    """
    return f"p = {p:.2g}" if p else "p < 1e-300"
