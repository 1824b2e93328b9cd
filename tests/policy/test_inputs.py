from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imitate.core.errors import InputError
from imitate.core.spec import Feature, Spec
from imitate.policy.inputs import choose_inputs

VECTOR = Feature("vector", (6,), "float32")
SPEC = Spec({"state": VECTOR, "goal": VECTOR}, VECTOR)
bounds = st.none() | st.integers(-6, 6)


@given(bounds, bounds)
def test_slices_mean_what_they_do_in_python(start, stop):
    text = f" goal , state[{'' if start is None else start} : {'' if stop is None else stop}]"
    if expected := list(range(6))[start:stop]:
        chosen = choose_inputs(SPEC, text)
        assert list(range(6))[chosen[1].columns] == expected
        assert choose_inputs(SPEC, ",".join(i.text(SPEC) for i in chosen)) == chosen
    else:
        with pytest.raises(InputError, match="not a range within"):
            choose_inputs(SPEC, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [("staet", "Did you mean 'state'"), ("state[2:9]", r"within state\[0:6\]"), (",", "nothing")],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(InputError, match=message):
        choose_inputs(SPEC, text)


def test_a_name_may_hold_a_comma():
    spec = Spec({"x,y": VECTOR, "x": VECTOR}, VECTOR)
    assert [chosen.text(spec) for chosen in choose_inputs(spec, "x,y[0:2],x")] == ["x,y[0:2]", "x"]


SIGHTED = Spec(
    {
        "joints": replace(VECTOR, source="sensed"),
        "cube": replace(VECTOR, source="simulator"),
        "unsaid": VECTOR,
        "front": Feature("image", (8, 8, 3), "uint8"),
    },
    VECTOR,
)


@pytest.mark.parametrize(
    ("text", "cameras", "expected"),
    [
        (None, True, ["joints", "unsaid", "front"]),
        (None, False, ["joints", "cube", "unsaid"]),
        ("front,cube", True, ["front", "cube"]),
        ("front,cube", False, ["cube"]),
    ],
)
def test_with_cameras_only_what_a_robot_senses_is_chosen(text, cameras, expected):
    assert [chosen.name for chosen in choose_inputs(SIGHTED, text, cameras=cameras)] == expected


def test_a_picture_has_no_columns_and_cannot_be_both_needed_and_unwanted():
    with pytest.raises(InputError, match="Name it whole"):
        choose_inputs(SIGHTED, "front[0:3]")
    with pytest.raises(InputError, match="nothing to see but cameras"):
        choose_inputs(SIGHTED, "front", cameras=False)
