"""Our Adroit tasks against gymnasium-robotics' own."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from imitate.core.env import Start

TASKS = ["door", "hammer", "pen", "relocate"]
TOLERANCE = 1e-9
"""The largest difference in any observation over a whole episode. docs/tasks.md states it."""
ONE = np.array([0])


def upstream_id(task, reward=""):
    return f"AdroitHand{task.title()}{reward}-v1"


def reach(task, data):
    """The distance for which upstream pays 0.1 a metre and the paper charges as much."""
    if task == "pen":
        return 0.0
    target = data.site("S_handle") if task == "door" else data.body("Object")
    return np.linalg.norm(data.site("S_grasp").xpos - target.xpos)


def compare(task, ours, theirs, actions, *, dense=True):
    """Step both, and return upstream's success flags and whether the hand touched anything."""
    flags, touched = [], False
    model, data = theirs.unwrapped.model, theirs.unwrapped.data
    hand = model.body("forearm").id
    for action in actions.astype(np.float32):
        outcome = ours.step(ONE, action[None])
        observation, reward, terminated, truncated, info = theirs.step(action)
        seen = outcome.after.observations["observation"][0]
        assert_allclose(seen, observation, rtol=0, atol=TOLERANCE)
        corrected = reward - 2 * 0.1 * reach(task, data) if dense else reward
        assert outcome.rewards[0] == pytest.approx(corrected, abs=TOLERANCE)
        assert outcome.success[0] == info["success"]
        assert (outcome.terminated[0], outcome.truncated[0]) == (terminated, truncated)
        flags.append(bool(info["success"]))
        in_hand = model.body_rootid[model.geom_bodyid[data.contact.geom]] == hand
        touched |= (in_hand.sum(axis=1) == 1).any()
    return flags, touched


def solve(task, theirs, share):
    """Move upstream's object that share of the way to its goal; return the positions."""
    model, data = theirs.model, theirs.data
    start = data.qpos.copy()
    if task == "door":
        data.joint("door_hinge").qpos = 1.5
    elif task == "hammer":
        data.joint("nail_dir").qpos = model.joint("nail_dir").range[1]
        data.joint("OBJTz").qpos = 0.05
    elif task == "pen":
        pen, goal = (
            Rotation.from_quat(model.body(name).quat, scalar_first=True)
            for name in ("Object", "target")
        )
        data.qpos[-3:] = (pen.inv() * goal).as_euler("XYZ")
        data.qpos[-6:-3] = pen.inv().apply([0, 0, 0.04])
    else:
        data.qpos[-6:-3] = model.site("target").pos - model.body("Object").pos
    data.qpos = start + share * (data.qpos - start)
    mujoco.mj_forward(model, data)
    return data.qpos.copy()


@pytest.mark.parametrize("task", TASKS)
def test_a_whole_episode_with_contact_replays_upstream(task, upstream, make):
    ours, theirs = make(f"adroit-{task}"), upstream(upstream_id(task))
    ours.reset(ONE, [Start(4)])
    theirs.reset(seed=4)
    # Holding each action lets the hand travel as far as the table and the objects.
    poses = np.random.default_rng(0).uniform(-1.2, 1.2, (10, *theirs.action_space.shape))
    _, touched = compare(task, ours, theirs, poses.repeat(20, axis=0))
    assert touched


@pytest.mark.parametrize("reward", ["", "Sparse"])
@pytest.mark.parametrize("task", TASKS)
def test_success_and_bonuses_begin_where_upstreams_do(task, reward, upstream, make):
    ours = make(f"gym:{upstream_id(task, reward)}" if reward else f"adroit-{task}")
    theirs = upstream(upstream_id(task, reward))
    still = np.zeros((2, *theirs.action_space.shape))
    flags = []
    for share in np.linspace(0, 1, 41):
        theirs.reset(seed=7)
        ours.reset(ONE, [Start(7, {"qpos": solve(task, theirs.unwrapped, share)})])
        flags.append(compare(task, ours, theirs, still, dense=not reward)[0][0])
    assert not flags[0]
    assert flags[-1]


@pytest.mark.parametrize("task", TASKS)
def test_a_seed_gives_upstreams_very_start(task, upstream, make):
    env = make(f"adroit-{task}", 8)
    for first in range(0, 32, 8):  # Later rounds show that nothing is left from earlier ones.
        seeds = range(first, first + 8)
        ours = env.reset(np.arange(8), [Start(seed) for seed in seeds]).observations["observation"]
        theirs = [upstream(upstream_id(task)).reset(seed=seed)[0] for seed in seeds]
        assert_allclose(ours, theirs, rtol=0, atol=TOLERANCE)
        env.step(np.arange(8), np.ones((8, *env.spec.action.shape)))


def test_reaching_for_the_ball_is_rewarded(make):
    env = make("adroit-relocate", 2)
    near, far = ({"ball_position": np.array([0, y, 0.035])} for y in (0.0, 0.3))
    goal = {"goal": np.array([0, 0.15, 0.35])}
    env.reset(np.arange(2), [Start(0, near | goal), Start(0, far | goal)])
    rewards = env.step(np.arange(2), np.zeros((2, 30))).rewards
    assert rewards[0] > rewards[1]


def test_a_blow_on_the_nail_is_felt_as_upstream_feels_it(upstream, make):
    ours, theirs = make("adroit-hammer"), upstream(upstream_id("hammer"))
    theirs.reset(seed=0)
    model, data = theirs.unwrapped.model, theirs.unwrapped.data
    board = model.body("nail_board").pos
    board[2] = 0.6  # Clear of the hand.
    mujoco.mj_forward(model, data)
    nail, to_hammer_frame = data.site("S_target"), data.body("Object").xmat.reshape(3, 3).T
    # Throw the hammer along x, butt first, which is how it lies.
    data.qpos[-6:-3] = to_hammer_frame @ (nail.xpos - (0.09, 0, 0) - data.body("Object").xpos)
    data.qvel[-6:-3] = to_hammer_frame @ (1, 0, 0)
    mujoco.mj_forward(model, data)
    ours.reset(ONE, [Start(0, {"qpos": data.qpos, "qvel": data.qvel, "board_position": board})])
    felt = []
    for _ in range(8):
        compare("hammer", ours, theirs, np.zeros((1, 26)))
        felt.append(data.sensor("S_nail").data[0])
    assert max(felt) > 0
