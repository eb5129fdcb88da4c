"""A transformer described by its parts, the model families, and the plain forward pass."""
