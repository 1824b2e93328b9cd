import sys
from pathlib import Path

import numpy as np
import pytest

from imitate.core.errors import InputError, UnavailableError
from imitate.envs.video import require_encoder, write_video


def frames(count):
    for _ in range(count):
        yield np.full((96, 128, 3), (200, 100, 30), np.uint8), "a caption"


@pytest.mark.parametrize("name", ["clip.webm", "clip.mp4", "vidéo 100%d.WEBM"])
def test_video_keeps_frames_rate_and_colours_and_prints_nothing(name, opengl, tmp_path, capfd):
    import cv2

    write_video(tmp_path / name, frames(6), 12.5)

    assert capfd.readouterr() == ("", "")
    assert [path.name for path in tmp_path.iterdir()] == [name]
    reader = cv2.VideoCapture(str(tmp_path / name), cv2.CAP_FFMPEG)
    pictures = [reader.read()[1] for _ in range(7)]
    assert pictures.pop() is None
    assert reader.get(cv2.CAP_PROP_FPS) == pytest.approx(12.5)
    assert pictures[-1][20, 20].tolist() == pytest.approx([30, 100, 200], abs=8)  # Blue first.
    caption = pictures[-1][-20:].mean(axis=-1)
    assert np.median(caption) < 40 < 150 < caption.max()


def test_an_interrupted_video_leaves_the_old_file(opengl, tmp_path):
    def interrupted():
        yield from frames(2)
        raise KeyboardInterrupt

    (tmp_path / "clip.webm").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_video(tmp_path / "clip.webm", interrupted(), 25)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_missing_folder_is_not_blamed_on_the_codec(opengl, tmp_path):
    with pytest.raises(InputError, match=r"cannot write .* No such file"):
        write_video(tmp_path / "gone" / "clip.webm", frames(1), 25)


def test_an_unknown_ending_lists_the_known_ones():
    with pytest.raises(InputError, match=r"End its name in \.webm or \.mp4"):
        require_encoder(Path("clip.gif"))


def test_opencv_that_does_not_load_comes_with_a_cure(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(UnavailableError, match="apt-get install libgl1"):
        require_encoder(Path("clip.webm"))
