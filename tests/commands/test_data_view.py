import json
import re
import signal
import subprocess
import sys
import urllib.request

import cv2
import h5py
import numpy as np
import pytest

from imitate import InputError
from imitate.commands.data_view import data_view
from imitate.commands.figures import trace
from tests.demos import demos_of, steer, write_demos


def count(sheet, colour):
    pixels = cv2.imread(str(sheet))[..., ::-1].astype(int)
    return (np.abs(pixels - colour).max(axis=2) < 5).sum()


def test_the_sheet_shows_first_and_last_frames_of_first_and_last_episodes(tmp_path):
    def episode(number):
        frames = np.zeros((20, 32, 32, 3), np.uint8)
        frames[..., 0], frames[..., 1] = 8 * number, 10 * np.arange(20)[:, None, None]
        return {"$\\eye{$": frames}, np.zeros((20, 2))

    demos = write_demos(tmp_path / "$\\demos{$.hdf5", map(episode, range(30)))
    result = data_view(demos, sheet=tmp_path / "sheet.png")
    assert (result.episodes, result.steps, len(result.shown)) == (30, 600, 12)
    for colour in [(0, 0, 0), (0, 190, 0), (232, 0, 0), (232, 190, 0)]:
        assert count(result.sheet, colour) > 100 * 100


def test_without_images_the_sheet_has_plots_and_a_damaged_episode_has_its_error(tmp_path):
    demos = demos_of(tmp_path / "demos.hdf5", steer, episodes=2)
    first_line, error = (31, 119, 180), (200, 30, 30)
    sound = data_view(demos, sheet=tmp_path / "sound.png").sheet
    with h5py.File(demos, "a") as file:
        del file["data/demo_1/obs/state"]
    damaged = data_view(demos, sheet=tmp_path / "damaged.png").sheet
    assert count(sound, first_line) > count(damaged, first_line) > 0
    assert count(damaged, error) > count(sound, error) == 0


def test_a_sheet_replaces_nothing_unasked(tmp_path):
    demos, sheet = demos_of(tmp_path / "demos.hdf5", steer, episodes=1), tmp_path / "sheet.png"
    sheet.write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        data_view(demos, sheet=sheet)
    with pytest.raises(InputError, match="ends in .png"):
        data_view(demos, sheet=demos, overwrite=True)
    data_view(demos, sheet=sheet, overwrite=True)
    assert sheet.read_bytes().startswith(b"\x89PNG")


def test_thinning_a_long_series_keeps_its_spikes():
    values = np.zeros((100_000, 1))
    values[[31_337, 77_777], 0] = 5, -3
    steps, thinned = trace(values)
    assert len(thinned) <= 2000
    assert (thinned.max(), thinned.min()) == (5, -3)
    assert steps[thinned.argmax()] == pytest.approx(31_337, abs=100)


def test_ctrl_c_ends_the_page_well_and_counts_the_marks(tmp_path):
    demos = demos_of(tmp_path / "demos.hdf5", steer, episodes=3)
    command = [sys.executable, "-m", "imitate", "data", "view", demos, "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            said = process.stderr.readline()
            link = re.search(r"(http://[^/]+)\S+", said)
            assert link, said
            mark = urllib.request.Request(
                f"{link[0]}episodes/1/marks/bad", b"", {"Origin": link[1]}
            )
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(mark).close()
            process.send_signal(signal.SIGINT)
            result = json.loads(process.communicate(timeout=60)[0])
        finally:
            process.kill()
    assert process.returncode == 0
    assert (result["episodes"], result["steps"], result["bad"]) == (3, 90, 1)
