import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def fixtures():
    return Path(__file__).parent / "fixtures"


@pytest.fixture(scope="session")
def outside():
    """Public data that others made, which cannot be kept in this repository."""
    folder = os.environ.get("CUDR_OUTSIDE_DATA", "")
    if not folder or not Path(folder).is_dir():
        pytest.skip("CUDR_OUTSIDE_DATA names no folder")
    return Path(folder)
