import json
from dataclasses import dataclass, field

import numpy as np
import pytest

from imitate.core import schema
from imitate.core.errors import InputError
from imitate.envs.dynamics import Dynamics


@dataclass(frozen=True)
class Camera:
    width: int
    gain: float | None = None


@dataclass(frozen=True)
class Robot:
    speed: float
    wrist: Camera | None = None
    others: dict[str, tuple[Camera, ...]] = field(default_factory=dict)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ({"sped": 1}, "unknown key 'sped'. Did you mean 'speed'?"),
        ({"speed": 1, "wrist": {"widht": 2}}, "in 'wrist', unknown key 'widht'. Did you mean 'wi"),
        ({"speed": 1, "others": {"top": [{"width": 2, "gian": 1}]}}, "Choose from: gain, width."),
        ({}, "'speed' is missing"),
        ({"speed": 1, "wrist": {"width": "wide"}}, "'wrist.width' is not valid"),
        ([1], "is not valid"),
    ],
)
def test_an_error_names_the_file_the_key_and_the_nearest_valid_one(data, words):
    with pytest.raises(InputError, match=r"^ur5\.toml") as error:
        schema.parse(Robot, data, "ur5.toml")
    assert words in str(error.value)


def test_what_is_unknown_is_left_out_and_comes_back_unknown():
    robot = Robot(0.5, others={"top": (Camera(np.int64(64)),)})
    text = schema.to_json(robot)
    assert json.loads(text) == {"speed": 0.5, "others": {"top": [{"width": 64}]}}
    assert schema.plain(robot) == {"speed": 0.5, "others": {"top": ({"width": 64},)}}
    assert schema.parse_json(Robot, text, "text") == robot


@pytest.mark.parametrize("given", ["", [], {}, [1, 2, 3]], ids=str)
def test_a_value_that_is_no_member_of_a_union_is_named_by_its_own_key(given):
    with pytest.raises(InputError, match=r"'noise\.force' is not valid: .* number"):
        schema.parse(Dynamics, {"noise": {"force": given}}, "a.toml")


@pytest.mark.parametrize("text", ["", "{", b"\xff{", "[" * 100_000], ids=range(4))
def test_broken_json_is_bad_input(text):
    with pytest.raises(InputError, match=r"a\.json is not JSON"):
        schema.parse_json(Robot, text, "a.json")


@pytest.mark.parametrize(
    ("content", "words"),
    [(b"speed = ", "not TOML"), (b"\xff\xfe", "UTF-8"), (b"#" * 2**21, "too large")],
    ids=["syntax", "encoding", "size"],
)
def test_broken_toml_is_bad_input(tmp_path, content, words):
    (tmp_path / "a.toml").write_bytes(content)
    with pytest.raises(InputError, match=words):
        schema.read_toml(tmp_path / "a.toml")


def test_toml_saved_with_a_byte_order_mark_is_read(tmp_path):
    (tmp_path / "a.toml").write_bytes(b"\xef\xbb\xbfspeed = 2")
    assert schema.read_toml(tmp_path / "a.toml") == {"speed": 2}
