"""Annotated discourse corpora, in the formats that they come in."""
