"""The ways to score edges."""
