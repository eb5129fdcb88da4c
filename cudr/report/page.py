"""The parts of a report, and the self-contained HTML page made of them."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from cudr.files.storage import file_name, write_text
from cudr.report.pictures import picture
from cudr.report.table_files import write_csv, write_latex

PAGE = "report.html"
FOLDERS = FIGURES, TABLES = "figures", "tables"  # which may hold the user's own files too
_MEDIA_TYPES = {".svg": "image/svg+xml", ".pdf": "application/pdf"}
# The first style rule of every page that 0.2.0 wrote.
_PAGE_MARK = b"<style>\nbody { font: 15px/1.5 system-ui, sans-serif; color: #1c2430;"


@dataclass(frozen=True)
class Text:
    """A paragraph. A warning is set in a coloured box."""

    text: str
    warning: bool = False


@dataclass(frozen=True)
class Table:
    """Rows under a caption. A folded table opens on a click, and a named one is also a file."""

    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    folded: bool = False
    name: str = ""


@dataclass(frozen=True)
class Plot:
    """A figure with its caption."""

    name: str  # of its files, and its tag in TensorBoard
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
    run: str = ""  # goes before the names of its files, where a page has several


class _File(NamedTuple):
    """A figure's or a table's file, which the page holds too."""

    name: str
    content: bytes

    @property
    def kind(self) -> str:
        return Path(self.name).suffix[1:].upper().replace("TEX", "LaTeX")

    @property
    def url(self) -> str:
        media_type = _MEDIA_TYPES.get(Path(self.name).suffix, "text/plain")
        return f"data:{media_type};base64,{base64.b64encode(self.content).decode()}"

    @property
    def has_titles(self) -> bool:
        """Whether it names its points, which it cannot do from inside an image."""
        return b"<title>" in self.content

    @property
    def markup(self) -> Markup:
        """Matplotlib has escaped its text. Its style rule would apply to the whole page."""
        svg = self.content.decode()
        return Markup(re.sub(r"<style.*?</style>", "", svg[svg.index("<svg") :], count=1))


def write_page(folder: Path, title: str, sections: Sequence[Section]) -> None:
    """Write `report.html`, which needs no other file, and its `figures/` and `tables/`."""
    files = {}
    for section in sections:
        for block in section.blocks:
            if isinstance(block, Plot | Table) and block.name:
                stem = "--".join(file_name(part) for part in _parts(section.run, block.name))
                paths = _write_files(folder, stem, block)
                files[id(block)] = [_File(path.name, path.read_bytes()) for path in paths]
    write_text(folder / PAGE, render_page(title, sections, files))


def render_page(
    title: str, sections: Sequence[Section], files: Mapping[int, Sequence[_File]] | None = None
) -> str:
    """All text is escaped. `files` are those of each block, by its `id`."""
    templates = Environment(
        loader=PackageLoader("cudr.report"), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    templates.globals["files_of"] = lambda block: (files or {}).get(id(block), [])
    return templates.get_template("page.html").render(title=title, sections=sections)


def is_report_page(path: Path) -> bool:
    """Whether the file is a page that `write_page` made."""
    return _PAGE_MARK in path.read_bytes()


def _parts(run: str, name: str) -> list[str]:
    return [part for part in f"{run}/{name}".split("/") if part]


def _write_files(folder: Path, stem: str, block: Plot | Table) -> list[Path]:
    if isinstance(block, Table):
        csv, latex = (folder / TABLES / f"{stem}.{ending}" for ending in ("csv", "tex"))
        write_csv(csv, block.columns, block.rows)
        write_latex(latex, block.caption, block.columns, block.rows)
        return [csv, latex]
    (folder / FIGURES).mkdir(exist_ok=True)
    svg, pdf = (folder / FIGURES / f"{stem}.{ending}" for ending in ("svg", "pdf"))
    svg.write_bytes(picture(block.figure, "svg"))
    pdf.write_bytes(picture(block.figure, "pdf"))
    return [svg, pdf]
