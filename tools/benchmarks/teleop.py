"""How quickly and how steadily the teleoperation page answers, with Chromium on this machine."""

import random
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Page, sync_playwright

from imitate.core.timing import timing
from imitate.data.opening import open_dataset
from tests.web.driving import open_page, recorder, wait_for_state
from tools.benchmarks.harness import Figures

PRESSES, SECONDS = 40, 60

# Resolves to the milliseconds from the next key press until the browser paints a large picture in
# which at least 20 pixels differ plainly from the one at the press.
WATCH = """() => {
  const canvas = document.querySelector("canvas"), context = canvas.getContext("2d");
  const pixels = () => context.getImageData(0, 0, canvas.width, canvas.height).data;
  const changed = (a, b) => {
    let count = 0;
    for (let i = 0; i < a.length; i += 4) count += Math.abs(a[i] - b[i]) > 40;
    return count >= 20;
  };
  window.delay = new Promise((resolve) => addEventListener("keydown", ({timeStamp}) => {
    const before = pixels();
    context.drawImage = (...given) => {
      CanvasRenderingContext2D.prototype.drawImage.apply(context, given);
      if (!changed(before, pixels())) return;
      delete context.drawImage;
      requestAnimationFrame(() => resolve(performance.now() - timeStamp));
    };
  }, {once: true}));
}"""


@contextmanager
def driving(folder: str) -> Iterator[Page]:
    """One episode of arm-lift with both cameras, through the real command. It is kept."""
    arguments = ("arm-lift", "demos", "--episodes", "1")
    with sync_playwright() as playwright, recorder(folder, *arguments) as (process, link):
        page = open_page(playwright.chromium.launch(executable_path=shutil.which("chromium")), link)
        page.wait_for_timeout(2000)  # For the browser to finish starting.
        page.keyboard.press("KeyP")
        wait_for_state(page, "running")
        yield page
        page.keyboard.press("Enter")
        process.communicate()


def latency() -> Figures:
    """Each press finds the arm at rest, at a random moment between two steps."""
    delays, chance = [], random.Random(0)
    with TemporaryDirectory(dir=".") as folder, driving(folder) as page:
        for key in ["KeyA", "KeyD"] * (PRESSES // 2):
            page.evaluate(WATCH)
            page.wait_for_timeout(chance.uniform(500, 550))
            page.keyboard.down(key)
            delays.append(page.evaluate("delay"))
            page.keyboard.up(key)
    yield (
        f"Key press to changed picture, {PRESSES} presses",
        f"median {np.median(delays):.0f} ms, 95th percentile {np.percentile(delays, 95):.0f} ms, "
        f"longest {max(delays):.0f} ms",
    )


def steadiness() -> Figures:
    with TemporaryDirectory(dir=".") as folder:
        with driving(folder) as page:
            for key in ["KeyA", "KeyW", "KeyD", "KeyS"] * (SECONDS // 2):
                page.keyboard.press(key, delay=500)
        dataset = open_dataset(Path(folder, "demos"))
        (episode,) = map(dataset.read, dataset.ids())
    # Nobody paused on purpose, so any pause counts against the rate.
    times = episode.timestamps + np.cumsum([0, *episode.extras["paused"]])
    measured = timing(times, dataset.spec.rate)
    yield (
        f"Teleoperation with two cameras, {measured.steps:,} steps",
        f"{measured.steps / times[-1]:.2f} Hz, {measured.late / measured.steps:.2%} late, "
        f"{measured.dropped} frames dropped",
    )


PARTS = (latency, steadiness)
