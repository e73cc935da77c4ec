import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def public_data():
    """The folder of public cohorts, which are not part of the repository."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("CADRISK_DATA", default))
    if not folder.is_dir():
        reason = "the public cohorts were not found: set CADRISK_DATA to their folder"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return folder.resolve()
