"""Controls and steering together: from a Spec and a push to an action."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from imitate.core.env import Start
from imitate.core.errors import InputError
from imitate.core.spec import ActionGroup, Feature, Spec
from imitate.envs.catalogue import find_task
from imitate.envs.gym_spaces import describe
from imitate.envs.tasks import pusht
from imitate.web.controls import SLOTS, derive_controls
from imitate.web.live_view import large_picture
from imitate.web.steering import Steering
from imitate.web.viewpoint import Viewpoint

PUSH = np.eye(SLOTS)
RIGHT, AWAY, UP, TILT, ROLL, TURN, _ = PUSH
REST = np.zeros(SLOTS)
WORLD = np.array([0])


def steering_for(spec, **observations):
    steering = Steering(spec, rate=20)
    steering.begin(observations)
    return steering


def spec_of(action_space):
    described = describe(spaces.Discrete(2), action_space, None)
    return Spec({}, described.action, described.groups)


def red_spot(picture):
    red, green, blue = np.moveaxis(picture.astype(int), -1, 0)
    return np.argwhere((red > 3 * green) & (red > 3 * blue) & (red > 100)).mean(axis=0)


@pytest.mark.parametrize("switches", [0, 1, 2])
def test_directions_are_those_of_the_picture_from_every_viewpoint(opengl, switches):
    with closing(find_task("arm-lift").make(1)) as env:
        viewpoint = Viewpoint(env)
        for _ in range(switches):
            viewpoint.switch()
        first = env.reset(WORLD, [Start(1)])
        before = red_spot(large_picture(env, viewpoint.camera))
        bank = derive_controls(env.spec, viewpoint.azimuth()).banks[0]
        for push, (down, right) in ((RIGHT, (0, 1)), (AWAY, (-1, 0))):
            # The cube is easier to find in a picture than the hand is, so it moves instead.
            way = steering_for(env.spec, **first.observations).steer(bank, push)[:3]
            qpos = first.states["qpos"][0].copy()
            qpos[-7:-4] += 0.03 * way
            env.reset(WORLD, [Start(1, {"qpos": qpos})])
            moved = red_spot(large_picture(env, viewpoint.camera)) - before
            assert moved @ (down, right) > 0.85 * np.linalg.norm(moved) > 0


def test_rotations_are_about_the_viewers_axes():
    group = ActionGroup("arm", 0, 6, "delta", "cartesian", "world")
    spec = Spec({}, Feature("vector", (6,), "float32", (-1,) * 6, (1,) * 6), (group,))
    bank = derive_controls(spec, azimuth=90).banks[0]  # x is to the right, and y is away.
    spins = [steering_for(spec).steer(bank, push)[3:] for push in (TILT, ROLL, TURN)]
    top, far = [0, 0, 1], [0, 1, 0]
    assert np.cross(spins[0], top).tolist() == far
    assert np.cross(spins[1], top).tolist() == [1, 0, 0]
    assert np.cross(spins[2], far).tolist() == [1, 0, 0]


def test_joint_targets_start_where_the_joints_are_and_hold_and_keep_to_limits():
    names = ("shoulder", "elbow")
    joints = Feature("vector", (2,), "float64", (-2, -2), (2, 2), names, ("rad", "rad"))
    spec = Spec({"joints": joints}, joints, (ActionGroup("arm", 0, 2, "absolute", "joints"),))
    steering, (bank,) = (
        steering_for(spec, joints=np.array([[0.5, -1]])),
        derive_controls(spec).banks,
    )
    assert steering.steer(bank, REST).tolist() == [0.5, -1]
    assert steering.steer(bank, PUSH[1]) == pytest.approx([0.5, -0.9])
    assert steering.steer(bank, REST) == pytest.approx([0.5, -0.9])
    assert [steering.steer(bank, PUSH[1]) for _ in range(99)][-1].tolist() == [0.5, 2]


@pytest.mark.parametrize(("task", "grip"), [("arm-lift", 1), ("arm-insert", -1)])
def test_gripper_starts_closed_only_on_something_that_it_holds(task, grip):
    with closing(find_task(task).make(1)) as env:
        steering = steering_for(env.spec, **env.reset(WORLD, [Start(0)]).observations)
        assert steering.steer(derive_controls(env.spec).banks[0], REST)[-1] == grip


def test_each_of_two_arms_has_its_own_gripper_with_its_own_polarity():
    groups = (
        ActionGroup("left", 0, 3, "delta", "cartesian"),
        ActionGroup("left gripper", 3, 4, "absolute", "gripper", opens="high"),
        ActionGroup("right", 4, 7, "delta", "cartesian"),
        ActionGroup("right gripper", 7, 8, "absolute", "gripper", opens="low"),
    )
    spec = Spec({}, Feature("vector", (8,), "float32", (-1,) * 8, (1,) * 8), groups)
    steering, (left, right) = steering_for(spec), derive_controls(spec).banks
    assert steering.steer(left, UP).tolist() == [0, 0, 1, 1, 0, 0, 0, -1]
    steering.toggle(right.gripper)
    assert steering.steer(right, UP).tolist() == [0, 0, 0, 1, 0, 0, 1, 1]


def test_hand_stays_as_it_starts_though_no_observation_matches_its_targets():
    with closing(find_task("adroit-door").make(1)) as env:
        first, steering = env.reset(WORLD, [Start(0)]), Steering(env.spec, rate=100)
        steering.begin(first.observations, env.rules.resting_action(0))
        action = steering.steer(derive_controls(env.spec).banks[0], REST)
        after = env.step(WORLD, action[None]).after
    assert np.abs(action).max() > 0.5
    assert after.states["ctrl"] == pytest.approx(first.states["ctrl"], abs=1e-6)


def test_hand_moves_by_finger_and_by_joint():
    with closing(find_task("adroit-door").make(1)) as env:
        names, banks = env.spec.action.names, derive_controls(env.spec).banks
    moved = {axis.name: {names[i] for i in axis.weights} for bank in banks for axis in bank.axes}
    assert moved["FFJ"] == {"FFJ0", "FFJ1", "FFJ2", "FFJ3"}
    assert all(moved[name] == {name} for name in names)


@pytest.mark.parametrize(
    ("space", "down", "rest", "up"),
    [
        (gymnasium.make("Pendulum-v1").action_space, [-2], [0], [2]),
        (spaces.Box(0, 3, (1,)), [0], [0], [3]),
        (spaces.Box(-np.inf, np.inf, (1, 2)), [[-1, 0]], [[0, 0]], [[1, 0]]),
        (spaces.MultiDiscrete([3, 2]), [0, 0], [1, 0], [2, 0]),
    ],
)
def test_any_other_action_spans_its_range(space, down, rest, up):
    spec = spec_of(space)
    steering, (bank,) = steering_for(spec), derive_controls(spec).banks
    actions = [steering.steer(bank, push) for push in (-PUSH[0], REST, PUSH[0])]
    assert [action.tolist() for action in actions] == [down, rest, up]
    assert all(map(space.contains, actions))


def test_discrete_action_offers_its_values_unless_they_are_too_many():
    assert derive_controls(spec_of(spaces.Discrete(3, start=-1))).choices == (-1, 0, 1)
    with pytest.raises(InputError, match="at most 100"):
        derive_controls(spec_of(spaces.Discrete(10**9)))


def test_in_a_picture_right_is_along_its_rows_and_away_is_up():
    (bank,) = derive_controls(pusht.SPEC).banks
    assert [{i: w for i, w in axis.weights.items() if w} for axis in bank.axes] == [{0: 1}, {1: -1}]
