"""All that depends on the language."""
