"""How the viewer's page and the contact sheet keep up as a dataset grows."""

import shutil
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import imitate
from imitate.web.server import serving
from imitate.web.viewer import Viewer

SIZES = (
    # episodes, steps in each, components of the observation, side of the image
    (10, 100, 10, 0),
    (10_000, 100, 10, 0),
    (1, 1_000_000, 10, 0),
    (1, 1_000, 10_000, 0),
    (1, 1_000, 10, 224),
)
PLOTTED = "#stage[aria-busy=false] article:nth-child(2) output"


def datasets():
    random = np.random.default_rng(0)
    for episodes, steps, size, side in SIZES:
        path, rows = Path(f"{episodes}-{steps}-{size}-{side}.npz"), episodes * steps
        arrays = {
            "actions": random.normal(size=(rows, 7)).astype("f4"),
            "observations/state": random.normal(size=(rows, size)).astype("f4").cumsum(axis=0),
            "terminals": np.arange(1, rows + 1) % steps == 0,
        }
        if side:
            arrays["observations/camera"] = random.integers(
                256, size=(rows, side, side, 3), dtype="u1"
            )
        np.savez(path, **arrays)
        camera = f", {side}×{side} images" if side else ""
        yield f"{episodes:,} × {steps:,} steps of {size:,} numbers{camera}", path
        path.unlink()


def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, path in datasets():
            tab, began = browser.new_page(), time.perf_counter()
            with serving("viewer.html", Viewer(imitate.open_dataset(path)).routes()) as link:
                tab.goto(link)
                tab.wait_for_selector(PLOTTED)
                tab.wait_for_selector("figure[aria-busy=true]", state="detached")
                yield f"viewer, until drawn: {name}", f"{time.perf_counter() - began:.2f} s"
                tab.close()


def sheet():
    for name, path in datasets():
        began = time.process_time()
        imitate.data_view(path, sheet="sheet.png", overwrite=True)
        yield f"contact sheet, CPU time: {name}", f"{time.process_time() - began:.2f} s"


PARTS = (page, sheet)
