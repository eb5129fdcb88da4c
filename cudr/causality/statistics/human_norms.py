"""What people do with a language's verbs, in the shape of an analysed model."""

from collections.abc import Collection
from typing import Any

from cudr.causality.design.columns import PEOPLE
from cudr.causality.languages import Norms, registered_languages

_FIGURES = (
    "bias_correlation",
    "interaction_chi2",
    "explanation_share",
    "experiment_1",
    "experiment_2",
)


def human_norms(codes: Collection[str]) -> dict[str, dict[str, Any]]:
    """The norms to show beside data in these languages, by language.

    The first language that has published tests is always among them, as the pattern to expect.
    """
    languages = registered_languages()
    results = {code: _as_result(each.norms) for code, each in languages.items() if each.norms}
    reference = next((code for code, result in results.items() if result["experiment_1"]), None)
    return {code: result for code, result in results.items() if code in (reference, *codes)}


def _as_result(norms: Norms) -> dict[str, Any]:
    return {
        "name": norms.name,
        "prompting": PEOPLE,
        "credit": norms.credit,
        **dict.fromkeys(_FIGURES),
        **(norms.published or {}),
        # In lower case, as the verbs of the data are.
        "verbs": [verb._asdict() | {"verb": verb.verb.lower()} for verb in norms.verbs],
    }
