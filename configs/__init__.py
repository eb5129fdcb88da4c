"""Packaged configs: one for each stage, hardware overlays and studies."""
