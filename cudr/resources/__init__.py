"""Data that ships with the package."""

from pathlib import Path

RESOURCES = Path(__file__).parent
