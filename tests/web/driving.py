"""Driving the page as a person would, for the tests, the benchmark and the screenshot."""

import asyncio
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import aiohttp
import numpy as np

PATIENCE_MS = 60_000


@contextmanager
def recorder(folder, *arguments, verb="record"):
    """`imitate record … --by teleop` in a process of its own, and the link that it prints."""
    command = [sys.executable, "-m", "imitate", verb, *arguments, "--by", "teleop", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, text=True, **pipes) as process:
        try:
            said = ""
            while not (link := re.search(r"http://\S+", said)):
                line = process.stderr.readline()
                assert line, f"the command ended without a link: {said}"
                said += line
            yield process, link[0]
        finally:
            process.kill()


def converse(address, talk):
    """Await `talk(connect)`, where `connect` opens a WebSocket as the server's own page would."""

    async def run():
        async with asyncio.timeout(PATIENCE_MS / 1000), aiohttp.ClientSession() as client:
            own = "/".join(address.split("/")[:3])
            await talk(lambda origin=own: client.ws_connect(address, origin=origin))

    # Playwright keeps an event loop running in this thread.
    with ThreadPoolExecutor(1) as elsewhere:
        elsewhere.submit(asyncio.run, run()).result()


def open_page(browser, link, **options):
    page = browser.new_context(**options).new_page()
    page.set_default_timeout(PATIENCE_MS)
    page.goto(link)
    page.wait_for_selector("#readings dd", state="attached")
    return page


def wait_for_state(page, *states):
    page.wait_for_selector(", ".join(f"body[data-state={state}]" for state in states))


def wait_for_text(page, selector, text):
    page.wait_for_selector(f"{selector}:text-is('{text}')", state="attached")


def steps_shown(page):
    return int(page.text_content("#steps"))


def reading(page, name):
    values = page.text_content(f"#readings dt:text-is('{name}') + dd")
    return np.array(values.removesuffix("…").split(), float)


def tap(page, *keys):
    """Press keys together for about one step, and wait to see what that did."""
    for key in keys:
        page.keyboard.down(key)
    for key in reversed(keys):
        page.keyboard.up(key)
    page.wait_for_function(
        "(n) => +document.getElementById('steps').textContent >= n"
        " || document.body.dataset.state !== 'running'",
        arg=steps_shown(page) + 2,
    )


def lift_the_cube(page, azimuth):
    """Solve arm-lift with keys alone, choosing each from what the page shows. Yields after each."""
    cos, sin = np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth))
    while not page.is_visible("#success"):
        x, y, z, yaw = reading(page, "cube_from_gripper")
        is_closed = page.text_content("#grip") == "Open gripper"
        opening = reading(page, "gripper").item()
        is_between_fingers = np.linalg.norm([x, y, z]) < 0.025
        if is_closed and is_between_fingers:
            tap(page, "KeyE" if opening < 0.6 else "KeyN")  # N does nothing but let time pass.
        else:
            turn = (yaw + np.pi / 4) % (np.pi / 2) - np.pi / 4
            errors = {"AD": x * sin - y * cos, "SW": x * cos + y * sin, "OU": turn / 15}
            is_above = max(map(abs, errors.values())) < 0.012
            errors["QE"] = z + (0 if is_above else 0.06)
            keys = [f"Key{pair[int(e > 0)]}" for pair, e in errors.items() if abs(e) > 0.008]
            slowly = ["Shift"] if max(map(abs, errors.values())) < 0.025 else []
            tap(page, *slowly, *(["Space"] if is_closed or not keys else keys))
        if page.text_content("#run") == "Resume":
            page.keyboard.press("KeyP")
        yield
