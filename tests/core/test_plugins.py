import math

import pytest

from imitate.core.errors import InputError
from imitate.core.plugins import Plugins

SHAPES = Plugins("shape", {"circle": "math:pi"})


def test_another_package_adds_a_part_but_cannot_replace_ours(tmp_path, monkeypatch):
    package = tmp_path / "more_shapes-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: more-shapes\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[imitate.shapes]\nspiral = math:e\ncircle = math:e")
    monkeypatch.syspath_prepend(tmp_path)
    assert (SHAPES.load("spiral"), SHAPES.load("circle")) == (math.e, math.pi)


def test_a_name_is_never_taken_for_a_path_to_import():
    with pytest.raises(InputError, match=r"unknown shape 'math:e'.*Choose from: circle"):
        SHAPES.load("math:e")
