"""What people do with verbs, in the shape of an analysed model: ours, or from a user's table."""

from collections.abc import Collection, Sequence
from math import isfinite
from pathlib import Path
from typing import Any

from cudr.causality.design.columns import CAUSE, CONSEQUENCE, NEXT_MENTION, PEOPLE, parse_verb_type
from cudr.causality.languages import Norms, get_language, registered_languages
from cudr.causality.statistics.datasets import MAX_VERBS, Dataset
from cudr.causality.statistics.observations import NO_VALUE, verb_key
from cudr.errors import InputError
from cudr.files.tables import TextTable, read_table, source_name

_BIASES = tuple(f"{role}_bias" for role in (CAUSE, CONSEQUENCE, NEXT_MENTION))
# The scales on which norms are published, from all for the object to all for the subject.
_SCALES = ((0, 1), (-1, 1), (0, 100), (-100, 100))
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


def read_norms(source: str | Path, datasets: Sequence[Dataset]) -> dict[str, Any]:
    """Norms from a table with `verb` and `bias`, which is that after a cause, or other biases."""
    optional, aliases = [*_BIASES, "verb_type"], {"bias": _BIASES[0]}
    table = read_table(source, ["verb"], optional, aliases, max_rows=10 * MAX_VERBS)
    biases = [
        {name: _bias(table, index, name) for name in _BIASES} for index in range(len(table.rows))
    ]
    if not (values := [v for own in biases for v in own.values() if v is not None]):
        raise InputError(f"{source} has no figure in a column bias, {', '.join(_BIASES)}.")
    low, high = next(s for s in _SCALES if s[0] <= min(values) and max(values) <= s[1])
    languages = [get_language(code) for code in sorted({d.language or "" for d in datasets} - {""})]
    types = {row.verb: row.verb_type for dataset in datasets for row in dataset.rows}
    verbs: dict[str, dict[str, Any]] = {}
    for index, (row, own) in enumerate(zip(table.rows, biases, strict=True)):
        spellings = [verb_key(row["verb"], language) for language in (*languages, None)]
        verb, where = next((s for s in spellings if s in types), spellings[-1]), table.where(index)
        if not verb or verb in verbs:
            raise InputError(f"{where}: the verb {row['verb']!r} is empty or stands twice.")
        kind = types.get(verb, parse_verb_type(row.get("verb_type", ""), where))
        shares = {n: None if v is None else (v - low) / (high - low) for n, v in own.items()}
        verbs[verb] = {"verb": verb, "verb_type": kind, **shares}
    if not (shared := [verbs[verb] for verb in verbs if verb in types]):
        raise InputError(
            f"None of the verbs of {source} is in the data. It has {next(iter(verbs))!r}, and the "
            f"data have {next(iter(types))!r}. Write them in the same form."
        )
    credit = (
        f"Your table, with {len(verbs):,} verbs, of which {len(shared):,} are in the data. Its "
        f"figures were read as running from {low} (object) to {high} (subject)."
    )
    empty = _as_result(Norms(f"People ({source_name(source)})", credit, []))
    return empty | {"language": None, "verbs": shared}


def _bias(table: TextTable, index: int, column: str) -> float | None:
    text = table.rows[index].get(column, "")
    if text.strip().lower() in NO_VALUE:
        return None
    try:
        value = float(text.strip().removesuffix("%").replace("−", "-").replace(",", "."))
        if isfinite(value) and abs(value) <= 100:
            return value
    except ValueError:
        pass
    raise InputError(f"{table.where(index)}: the bias is {text!r}, not a number from -100 to 100.")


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
