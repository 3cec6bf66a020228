import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of public clips, captions and motion capture, which is not in the repository."""
    folder = os.environ.get("VIDCAP_TEST_DATA")
    if not folder:
        pytest.skip("needs the public test data: set VIDCAP_TEST_DATA")
    return Path(folder)
