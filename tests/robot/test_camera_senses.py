import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from imitate.core.spec import Feature
from imitate.robot.hearing import pictures
from imitate.robot.messages import COMPRESSED_IMAGE, IMAGE, header
from imitate.robot.senses import Senses
from imitate.robot.sensor_settings import Sensor
from tests.robot.fakes import MemoryTransport

RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
OPAQUE = np.full((6, 8, 1), 255, np.uint8)
DEPTH = np.arange(300, 348, dtype=np.uint16).reshape(6, 8, 1)


def image(pixels, encoding="rgb8", padding=0):
    return {
        "header": header(0),
        "height": pixels.shape[0],
        "width": pixels.shape[1],
        "encoding": encoding,
        "is_bigendian": int(pixels.dtype.byteorder == ">"),
        "step": pixels[0].nbytes + padding,
        "data": b"".join(row.tobytes() + b"\xff" * padding for row in pixels),
    }


def compressed(rgb, suffix="png"):
    content = cv2.imencode(f".{suffix}", rgb[..., ::-1])[1].tobytes()
    return {"header": header(0), "format": suffix, "data": content}


def seeing(*sent, size=None, **keys):
    transport = MemoryTransport()
    sensor = Sensor("/camera", COMPRESSED_IMAGE if "format" in sent[0] else IMAGE, **keys)
    senses = Senses(transport, {"eye": sensor}, {"eye": size} if size else {}, clock=lambda: 0)
    for message in sent:
        transport.deliver("/camera", message)
    return senses


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("encoding", "sent", "expected"),
    [
        ("rgb8", RGB, RGB),
        ("bgr8", RGB[..., ::-1], RGB),
        ("rgba8", np.dstack([RGB, OPAQUE]), RGB),
        ("bgra8", np.dstack([RGB[..., ::-1], OPAQUE]), RGB),
        ("mono8", RGB[..., :1], RGB[..., :1]),
        ("16UC1", DEPTH, DEPTH),
        ("16UC1", DEPTH.astype(">u2"), DEPTH),
        ("32FC1", DEPTH.astype(">f4"), DEPTH.astype("f4")),
    ],
)
def test_every_encoding_gives_the_same_picture(encoding, sent, expected, padding):
    doubled = sent.repeat(2, axis=0).repeat(2, axis=1)
    for pixels in (sent, doubled):
        senses = seeing(image(pixels, encoding, padding), size=(6, 8))
        assert_array_equal(senses.read()["eye"], expected, strict=True)
        feature = Feature("image", expected.shape, expected.dtype.name, source="sensed")
        assert senses.features == {"eye": feature}


def test_compressed_pictures_are_rgb():
    assert_array_equal(seeing(compressed(RGB)).read()["eye"], RGB)
    red = np.full((48, 64, 3), [200, 30, 10], np.uint8)
    assert_allclose(seeing(compressed(red, "jpg"), size=(8, 8)).read()["eye"], red[:8, :8], atol=3)


@pytest.mark.parametrize(("fit", "width"), [(None, 40), ("stretch", 30)])
def test_a_square_stays_square_unless_stretching_is_asked_for(fit, width):
    wide = np.zeros((480, 640, 3), np.uint8)
    wide[140:340, 220:420] = 255
    senses = seeing(image(wide), size=(96, 96), fit=fit)
    square = senses.read()["eye"][..., 0] > 127
    assert (square.any(1).sum(), square.any(0).sum()) == (40, width)
    assert_array_equal(square, square[::-1, ::-1])
    assert ("stretched" if fit else "cropped to 480×480") in senses.report()[0].note


def test_a_cropped_wide_picture_is_what_the_simulator_draws_square(opengl):
    from imitate.core.env import Start
    from imitate.envs.cameras import picture
    from imitate.envs.catalogue import find_task

    env = find_task("arm-lift").make(1)
    env.reset(np.array([0]), [Start(0)])
    wide, square = (picture(env, 0, "front", size) for size in ((240, 320), (96, 96)))
    env.close()
    cropped, stretched = (
        np.abs(
            seeing(image(wide), size=(96, 96), fit=fit).read()["eye"] - square.astype(int)
        ).mean()
        for fit in ("crop", "stretch")
    )
    assert cropped < 2 < stretched


def test_a_window_chooses_the_part():
    assert_array_equal(seeing(image(RGB), window=(2, 1, 4, 3)).read()["eye"], RGB[1:4, 2:6])


def test_depth_is_scaled_and_zero_where_nothing_was_measured():
    metres = seeing(image(DEPTH, "16UC1"), scale=0.001).read()["eye"]
    assert_allclose(metres, (DEPTH / 1000).astype("f4"), rtol=1e-6, strict=True)
    holes = np.array([[np.nan, np.inf, 2]], "f4")
    assert_array_equal(seeing(image(holes, "32FC1")).read()["eye"].ravel(), [0, 0, 2])


@pytest.mark.parametrize(
    ("message", "keys", "complaint"),
    [
        (image(RGB, "yuv422"), {}, "encoding 'yuv422'"),
        (image(RGB) | {"height": 7}, {}, "not a 8×7 picture"),
        (image(RGB, "rgba8"), {}, "not a 8×6 picture in rgba8"),
        (image(RGB), {"window": (4, 0, 5, 5)}, "too small for its window"),
        (image(RGB), {"scale": 2.0}, "not a depth picture"),
        (compressed(RGB) | {"format": "16UC1; compressedDepth"}, {}, "raw depth topic"),
        (compressed(RGB) | {"data": b""}, {}, "damaged"),
    ],
)
def test_unusable_pictures_are_explained(message, keys, complaint):
    assert complaint in seeing(message, **keys).fault()


@pytest.mark.parametrize(
    ("second", "complaint"),
    [(compressed(RGB[:3]), "changed from 8×6"), (compressed(RGB) | {"data": b"\0"}, "damaged")],
)
def test_a_bad_later_picture_is_a_fault_and_the_last_good_one_stays(second, complaint):
    senses = seeing(compressed(RGB), second)
    assert_array_equal(senses.read()["eye"], RGB)
    assert complaint in senses.fault()


def test_only_pictures_that_are_read_are_decoded_and_only_once(monkeypatch):
    decoded, decode = [], pictures.compressed_pixels
    monkeypatch.setattr(pictures, "compressed_pixels", lambda m: decoded.append(m) or decode(m))
    senses = seeing(*(compressed(RGB // n) for n in range(1, 10)))
    assert senses.read([]) == {}
    assert len(decoded) == 1
    senses.read()["eye"][:] = 0
    assert_array_equal(senses.read()["eye"], RGB // 9)
    assert len(decoded) == 2
