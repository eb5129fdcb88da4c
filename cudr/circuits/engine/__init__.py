"""Patched runs and edge gradients, for any number of pairs and circuits."""
