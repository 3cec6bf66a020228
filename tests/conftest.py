import os
from pathlib import Path

import pytest
from typer.testing import CliRunner

from vidcap.terminal import log


@pytest.fixture(scope="session")
def real_data():
    """The folder of public clips, captions and motion capture that is never committed."""
    folder = os.environ.get("VIDCAP_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("VIDCAP_TEST_DATA does not name the folder of real test data")
    return Path(folder).resolve()


@pytest.fixture
def cli():
    """Run `vidcap ARGS...` in this process. The result has exit_code, stdout and stderr."""
    from vidcap.cli.app import app

    def run(*args, stdin=None):
        before = log.handlers, log.propagate, log.level
        try:
            return CliRunner().invoke(app, [str(arg) for arg in args], input=stdin)
        finally:
            log.handlers, log.propagate = before[:2]
            log.setLevel(before[2])

    return run
