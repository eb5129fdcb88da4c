"""From continuations to labels."""

from cudr.causality.annotation.labeller import annotate

__all__ = ["annotate"]
