"""Each framework's labels and the PDTB-3 senses that they map to (the paper's Tables 7 and 8)."""

import re

from cudr.discourse.relations import SENSES

_RST = {
    "joint-list_m": "Expansion.Conjunction",
    "joint-sequence_m": "Temporal.Asynchronous.Precedence",
    "elaboration-additional_r": "Expansion.Level-of-detail.Arg2-as-detail",
    "context-circumstance_r": "Temporal.Synchronous",
    "adversative-concession_r": "Comparison.Concession.Arg2-as-denier",
    "causal-cause_r": "Contingency.Cause.Reason",
    "causal-result_r": "Contingency.Cause.Result",
    "adversative-contrast_m": "Comparison.Contrast",
    "explanation-justify_r": "Contingency.Cause.Reason",
    "context-background_r": "Expansion.Conjunction",
    "joint-other_m": "Expansion.Conjunction",
    "adversative-antithesis_r": "Comparison.Contrast",
    "explanation-evidence_r": "Contingency.Cause.Reason",
    "evaluation-comment_r": "Contingency.Cause.Reason",
    "explanation-motivation_r": "Contingency.Cause.Reason",
    "restatement-repetition_m": "Expansion.Equivalence",
    "joint-sequence_r": "Temporal.Asynchronous.Precedence",
}
_SDRT = {
    "Acknowledgement": "Expansion.Equivalence",
    "Comment": "Expansion.Conjunction",
    "Continuation": "Expansion.Conjunction",
    "Contrast": "Comparison.Contrast",
    "Correction": "Comparison.Concession.Arg2-as-denier",
    "Elaboration": "Expansion.Level-of-detail.Arg2-as-detail",
    "Explanation": "Contingency.Cause.Reason",
    "Narration": "Temporal.Asynchronous.Precedence",
    "Parallel": "Expansion.Conjunction",
    "Result": "Contingency.Cause.Result",
}
_PDTB = {sense: sense for sense in SENSES}
SENSE_OF_LABEL = {"pdtb": _PDTB, "gdtb": _PDTB, "rst": _RST, "sdrt": _SDRT}

_SPELLINGS = {
    framework: {label.lower(): label for label in labels}
    for framework, labels in SENSE_OF_LABEL.items()
}
# DISRPT drops the suffix, and GUM before version 8 had only one half of each name. Its `joint`
# and `restatement` each cover several of today's labels, so they stay unmapped.
for _label in _RST:
    _family, _kind, _ = re.split("[-_]", _label)
    for _name in (f"{_family}-{_kind}", f"{_kind}_{_label[-1]}", _kind):
        _SPELLINGS["rst"].setdefault(_name, _label)
for _name, _label in [
    ("elaboration", "elaboration-additional_r"),
    ("evaluation", "evaluation-comment_r"),
]:
    _SPELLINGS["rst"] |= {_name: _label, f"{_name}_r": _label}


def canonical_label(framework: str, label: str) -> str:
    """The label as the tables spell it; empty if the task does not use it.

    >>> canonical_label("rst", "causal-cause"), canonical_label("sdrt", "q_elab")
    ('causal-cause_r', '')
    """
    return _SPELLINGS[framework].get(label.strip().lower(), "")


def is_gum(document: str) -> bool:
    """GENTLE is GUM's test set, annotated and tokenised alike."""
    return document.upper().startswith(("GUM_", "GENTLE_"))


def is_wall_street_journal(document: str) -> bool:
    return document.lower().startswith("wsj_")


def satellite_is_arg1(label: str, satellite_comes_first: bool) -> bool:
    """The order in which an RST relation says what its PDTB sense says."""
    sense = _RST.get(label)
    if sense == "Comparison.Concession.Arg2-as-denier":
        return True  # what is conceded, "however", what is claimed
    if label.endswith("_m") or sense in ("Comparison.Contrast", "Expansion.Conjunction"):
        return satellite_comes_first  # the order of the text
    return False
