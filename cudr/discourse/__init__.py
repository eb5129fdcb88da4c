"""Discourse relations, corpora and the prompts made from them."""
