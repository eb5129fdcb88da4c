"""Minimal pairs of prompts: their types, files, samples and tokens."""
