import os
import shutil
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


def lack_system_package(reason):
    (pytest.fail if os.environ.get("IMITATE_REQUIRE_SYSTEM_PACKAGES") else pytest.skip)(reason)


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
        lack_system_package(str(error))


@pytest.fixture(scope="module")
def chromium():
    """A headless browser. Playwright keeps an event loop running for as long as it lives."""
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        lack_system_package("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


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
