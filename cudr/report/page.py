"""The parts of a report, and the self-contained HTML page made of them."""

import base64
import io
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from cudr.files.storage import write_text

# Use as `with matplotlib.rc_context(STYLE)`, or as a decorator, around code that draws.
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a "$" in a user's label is a dollar sign
    "font.size": 9,
    "axes.titley": 1.0,  # spares the search for a free place, which measures every tick
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
# Control characters, but for tabs and line ends. One in a label would break its whole picture.
_NOT_IN_XML = bytes(set(range(32)) - set(b"\t\n\r"))
# The first style rule of every page that 0.2.0 wrote.
_PAGE_MARK = b"<style>\nbody { font: 15px/1.5 system-ui, sans-serif; color: #1c2430;"


@dataclass(frozen=True)
class Text:
    """A paragraph. A warning is set in a coloured box."""

    text: str
    warning: bool = False


@dataclass(frozen=True)
class Table:
    """Rows under a caption. A folded table opens on a click."""

    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    folded: bool = False


@dataclass(frozen=True)
class Plot:
    """A figure with its caption."""

    name: str  # its tag in TensorBoard
    caption: str
    figure: Figure


@dataclass(frozen=True)
class Widget:
    """An interactive part: a template of this package and the JSON that its script reads."""

    template: str
    data: dict[str, Any]


Content = Text | Table | Plot | Widget


@dataclass(frozen=True)
class Section:
    """A heading, which the page's navigation lists, and what stands under it."""

    title: str
    blocks: Sequence[Content]


def number(value: float | None, digits: int = 2) -> str:
    """A figure for a table; a dash where there is none.

    >>> number(0.126), number(float("nan")), number(-0.001)
    ('0.13', '–', '0.00')
    """
    return "–" if value is None or math.isnan(value) else f"{value:z.{digits}f}"


def write_page(path: Path, title: str, sections: Sequence[Section]) -> None:
    """Write one HTML file that needs no other. All text is escaped."""
    templates = Environment(
        loader=PackageLoader("cudr.report"), autoescape=True, undefined=StrictUndefined
    )
    templates.filters |= {"image": _data_url, "kind": lambda block: type(block).__name__}
    write_text(path, templates.get_template("page.html").render(title=title, sections=sections))


def is_report_page(path: Path) -> bool:
    """Whether the file is a page that `write_page` made."""
    return _PAGE_MARK in path.read_bytes()


def picture(figure: Figure, kind: Literal["svg", "png"]) -> bytes:
    """The figure as an image file's content."""
    file = io.BytesIO()
    # A fixed salt and no date: the same results give the same page.
    style = {**STYLE, "svg.hashsalt": "cudr", "svg.fonttype": "none"}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has fonts of its own
        if engine := figure.get_layout_engine():
            # Laid out once, since savefig would draw the figure twice for every picture of it.
            engine.execute(figure)
        matplotlib.rcParams.update({"figure.constrained_layout.use": False})
        figure.set_layout_engine(None)
        figure.savefig(file, format=kind, metadata={"Date": None})
    return file.getvalue()


def _data_url(figure: Figure) -> str:
    svg = picture(figure, "svg").translate(None, _NOT_IN_XML)
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
