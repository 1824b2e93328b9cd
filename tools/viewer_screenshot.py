"""Makes docs/images/viewer.png: the viewer on the scripted expert's episodes of arm-stack."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

import imitate
from imitate.web.server import serving
from imitate.web.viewer import Viewer

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "viewer.png"

with TemporaryDirectory() as folder:
    demos = Path(folder, "my-demos")
    imitate.record("arm-stack", demos, episodes=12)
    routes = Viewer(imitate.open_dataset(demos)).routes()
    with serving("viewer.html", routes) as link, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1240, "height": 720})
        page.goto(link)
        for key in ["g", "ArrowDown", "g", "ArrowDown", "b", "ArrowDown", "g"]:
            page.wait_for_selector("#stage[aria-busy=false]")
            page.keyboard.press(key)
        page.wait_for_selector("#good-count:text-is('3')")
        page.locator("#scrubber").fill("22")
        page.locator("#scrubber").blur()
        page.wait_for_selector("figure[aria-busy=true]", state="detached")
        page.wait_for_selector("article:nth-child(3) output")
        page.screenshot(path=PICTURE, animations="disabled")

octree = Image.Quantize.FASTOCTREE
Image.open(PICTURE).quantize(256, octree, dither=Image.Dither.NONE).save(PICTURE, optimize=True)
