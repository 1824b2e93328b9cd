"""Makes docs/images/teleop.png: the page, just as key presses have solved arm-lift."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from imitate.envs.arm.rules import ArmRules

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT))
from tests.web.driving import lift_the_cube, open_page, recorder  # noqa: E402

PICTURE = ROOT / "docs" / "images" / "teleop.png"

with (
    TemporaryDirectory() as folder,
    recorder(folder, "arm-lift", "my-demos", "--episodes", "20") as (_, link),
    sync_playwright() as playwright,
):
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = open_page(browser, link, viewport={"width": 1430, "height": 720})
    for _ in lift_the_cube(page, ArmRules.view.azimuth):
        pass
    page.keyboard.down("KeyE")
    page.screenshot(path=PICTURE)
