"""The report's sections on the data, from the summary that `cudr corpus build` saves."""

from typing import Any

from cudr.discourse.build.summary_tables import (
    NAMES,
    filter_table,
    shortcut_table,
    size_table,
    warnings,
)
from cudr.report.page import Content, Section, Table, Text

_CREDITS = {
    "pdtb": "PDTB-3 (Webber et al. 2019) or another corpus in its style",
    "gdtb": "GDTB (Liu et al. 2024)",
    "rst": "GUM's RST annotation (Zeldes 2017)",
    "sdrt": "STAC (Asher et al. 2016)",
}
_PAPER_TABLE = {"pdtb": 9, "rst": 10, "gdtb": 11, "sdrt": 12}
_SAMPLE_COLUMNS = {
    "label": "Relation",
    "arg1": "Arg1",
    "connective": "Connective",
    "arg2": "Arg2",
    "counterfactual_connective": "Connective′",
    "counterfactual_arg2": "Arg2′ (model-written)",
}


def corpus_sections(summary: dict[str, Any]) -> list[Section]:
    used = [name for name, counts in summary["frameworks"].items() if counts["originals"]]
    origin = Text(
        f"The originals and their labels come from {'; '.join(_CREDITS[name] for name in used)}, "
        f"and keep their licences. The counterfactuals are model-written ({summary['writer']}): "
        "their statements are invented, also where they follow a sentence about a real person. "
        "Which originals count as sound is model-labelled."
    )
    data: list[Content] = [
        origin,
        Table(*size_table(summary)),
        Table(*filter_table(summary), folded=True),
        Text(
            "Each shortcut is a count of one shallow feature, taken on the other documents. Where "
            "one is well above chance, accuracy in one direction alone says little about discourse."
        ),
        Table(*shortcut_table(summary)),
        *(Text(message, warning=True) for message in warnings(summary)),
    ]
    samples = [
        Table(
            f"A random sample of {NAMES[name]} (Table {_PAPER_TABLE[name]})",
            list(_SAMPLE_COLUMNS.values()),
            [
                [row[key] for key in _SAMPLE_COLUMNS]
                for row in summary["sample"]
                if row["framework"] == name
            ],
            folded=True,
        )
        for name in used
    ]
    return [Section("Data", data), Section("Samples of the data", samples)]
