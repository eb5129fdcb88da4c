"""Discourse in language models: circuits for discourse relations, and implicit causality."""
