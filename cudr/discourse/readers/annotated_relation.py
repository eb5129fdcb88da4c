"""What every corpus reader yields: one annotated relation, its text untouched."""

from typing import NamedTuple

MASKED_HELP = (
    "the text is masked with underscores (it is licensed, or from Reddit). Restore it with "
    "DISRPT's process_underscores.py (PDTB needs the LDC's files) or GUM's get_text.py"
)


class Annotation(NamedTuple):
    framework: str
    document: str
    label: str  # as the paper's tables spell it; empty if the task does not use the relation
    arg1: str
    arg2: str
    spans: tuple[str, str]  # of the arguments, in the file's own notation
    connective_inside: bool  # an explicit connective may still stand in the arguments

    @property
    def masked(self) -> bool:
        return is_masked(self.arg1) or is_masked(self.arg2)


def is_masked(text: str) -> bool:
    return "_" in text and not text.replace("<*>", "").strip("_ \n")
