"""Implicit causality: stimuli, decoding, annotation and statistics."""
