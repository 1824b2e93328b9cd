import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from imitate.core.errors import UnavailableError

ROOT = Path(__file__).parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_file():
    """Finds a file that other people recorded, or skips the test."""

    def find(name):
        if not (SHARED_DATA / name).exists():
            pytest.skip(f"the public dataset {name} is not in ../shared/data")
        return SHARED_DATA / name

    return find


@pytest.fixture(scope="session")
def opengl():
    """For tests that draw pictures or write videos."""
    from imitate.envs import opengl, video

    try:
        video.require_encoder(Path("any.webm"))
        return opengl.backend()
    except UnavailableError as error:
        give_up = pytest.fail if os.environ.get("IMITATE_REQUIRE_SYSTEM_PACKAGES") else pytest.skip
        give_up(str(error))


@pytest.fixture
def python(tmp_path):
    """Runs Python in a fresh process, in the test's folder."""

    def run(*arguments, **environment):
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            check=False,
        )

    return run
