"""Matplotlib figures as image files."""

import io
import re
import warnings
from collections.abc import Iterable
from html import escape
from typing import Any, Literal
from urllib.parse import quote, unquote

import matplotlib
from matplotlib.collections import Collection
from matplotlib.figure import Figure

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
# A fixed salt and no date: the same results give the same file. Publishers refuse Type 3 fonts.
_SAVING: dict[Any, Any] = {"svg.hashsalt": "cudr", "svg.fonttype": "none", "pdf.fonttype": 42}
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
# Control characters, but for tabs and line ends. One in a label would break its whole picture.
_NOT_IN_XML = dict.fromkeys(set(range(32)) - set(b"\t\n\r"))
_NAMED_POINT = re.compile(r'<a xlink:href="name:([^"]*)"[^>]*>(.*?)</a>', re.DOTALL)


def name_points(points: Collection, names: Iterable[str]) -> None:
    """Let each point of a scatter plot show its name in SVG, when the pointer rests on it."""
    points.set_urls([f"name:{quote(name)}" for name in names])


def picture(figure: Figure, kind: Literal["svg", "pdf", "png"]) -> bytes:
    """The figure as an image file's content."""
    file = io.BytesIO()
    with matplotlib.rc_context(STYLE | _SAVING), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has fonts of its own
        if engine := figure.get_layout_engine():
            # Laid out once, since savefig would draw the figure twice for every picture of it.
            engine.execute(figure)
        matplotlib.rcParams.update({"figure.constrained_layout.use": False})
        figure.set_layout_engine(None)
        figure.savefig(file, format=kind, metadata=_NO_DATE[kind])
    if kind != "svg":
        return file.getvalue()
    return _NAMED_POINT.sub(_titled, file.getvalue().decode()).translate(_NOT_IN_XML).encode()


def _titled(point: re.Match[str]) -> str:
    return f"<g><title>{escape(unquote(point[1]))}</title>{point[2]}</g>"
