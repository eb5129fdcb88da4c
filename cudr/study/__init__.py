"""A study: several commands that run in order, each only when its input has changed."""
