from contextlib import closing

import numpy as np
import pytest

from imitate.core.env import Start
from imitate.core.episode import collect
from imitate.core.errors import InputError
from imitate.core.rollout import rollout
from imitate.envs.catalogue import find_task

ONE = np.arange(1)


def changed(name, changes, size=1):
    return find_task(name).changed(changes).make(size)


def run(env, actions, state=None):
    """The observations of one world, from its start on."""
    seen = [env.reset(ONE, [Start(0, state)]).observations]
    seen += [env.step(ONE, np.array([action], float)).after.observations for action in actions]
    return {name: np.concatenate([each[name] for each in seen]) for name in seen[0]}


def shown(name, changes, seeds, size=4):
    task = find_task(name).changed(changes)
    env = task.make(size)
    episodes = collect(rollout(env, task.make_expert(env), map(Start, seeds)))
    return sorted(episodes, key=lambda episode: episode.seed)


def test_a_lifted_cube_weighs_what_was_drawn():
    for episode in shown("arm-lift", {"mass.cube": (0.1, 0.6)}, range(3)):
        weight = 9.81 * episode.states["mass.cube"][0]
        assert episode.observations["force"][-1, 2] == pytest.approx(-weight, rel=0.02)


@pytest.mark.parametrize("friction", [0.1, 0.3])
def test_a_cube_slides_as_far_as_its_friction_lets_it_though_the_tables_is_higher(friction):
    env = changed("arm-lift", {"friction.cube": friction})
    speeds = np.zeros(env.rules.batch.model.nv)
    speeds[-6] = 0.5
    xs = run(env, np.zeros((20, 7)), {"qvel": speeds})["cube_pose"][:, 0]
    assert xs[-1] - xs[0] == pytest.approx(0.5**2 / (2 * friction * 9.81), rel=0.15)


def test_pulling_a_drawer_takes_the_force_of_its_damping_and_friction():
    def pull(changes):
        (episode,) = shown("arm-drawer", changes, [0])
        speeds = np.linalg.norm(np.diff(episode.observations["handle_pose"][:, :3], axis=0), axis=1)
        forces = np.linalg.norm(episode.observations["force"][1:, :2], axis=1)
        return forces @ speeds / speeds.sum()

    assert pull({"damping.slide": 0, "joint_friction.slide": 6}) == pytest.approx(6, rel=0.25)
    assert pull({"damping.slide": 60}) > 1.5 * pull({})


def test_a_softer_servo_gives_way_in_proportion():
    def sag(stiffness):
        env = changed("arm-reach", {"gains.stiffness": stiffness})
        first = env.reset(ONE, [Start(0)]).observations["ee_pose"][0, 2]
        env.rules.batch.body("arm/hand").xfrc_applied[0, 2] = -3
        last = [env.step(ONE, np.zeros((1, 7))) for _ in range(20)][-1]
        return first - last.after.observations["ee_pose"][0, 2]

    assert sag(0.5) == pytest.approx(2 * sag(1), rel=0.03)


@pytest.mark.parametrize("control", ["cartesian", "joints"])
def test_a_delay_of_whole_steps_shifts_the_motion_and_holds_still_until_then(control):
    prompt, late = (changed("arm-reach", {"control": control, "delay": s}) for s in (0, 0.1))
    prompt.reset(ONE, [Start(0)])
    actions = [prompt.rules.resting_action(0) - 0.3] * 8
    early, shifted = run(prompt, actions), run(late, actions)
    for name in ("joint_positions", "gripper"):
        assert shifted[name][:3] == pytest.approx(early[name][[0, 0, 0]], abs=1e-6)
        assert shifted[name][2:] == pytest.approx(early[name][:-2], abs=1e-5)


@pytest.mark.parametrize("seconds", [0.012, 0.07])
def test_steady_motion_lags_by_any_delay(seconds):
    actions = [[0, 0.5, 0, 0, 0, 0, 1]] * 12
    ends = [run(changed("arm-reach", {"delay": s}), actions)["ee_pose"][-1] for s in (0, seconds)]
    assert ends[0][1] - ends[1][1] == pytest.approx(0.2 * seconds, rel=0.03)


def test_noise_has_its_deviation_and_fools_neither_the_expert_nor_the_judge():
    noise = {"noise": {"cube_pose": 0.2, "cube_from_gripper": 0.2}}
    noisy, exact = shown("arm-lift", noise, range(4)), shown("arm-lift", {}, range(4))
    for own, other in zip(noisy, exact, strict=True):
        assert own.success
        assert (own.actions == other.actions).all()
        assert np.linalg.norm(own.observations["cube_pose"][:, 3:], axis=1) == pytest.approx(1)
    name = "cube_from_gripper"
    errors = np.array([each.observations[name] - each.states[name] for each in noisy])
    assert errors.std() == pytest.approx(0.2, rel=0.06)
    assert abs(errors.mean()) < 0.02
    assert len(np.unique(errors)) == errors.size


def test_a_saved_state_carries_on_exactly_in_another_world_with_another_seed():
    (episode,) = shown("arm-lift-varied", {"delay": (0.06, 0.14)}, [5])
    again = run(
        changed("arm-lift-varied", {"delay": (0.06, 0.14)}, 2),
        episode.actions[15:],
        episode.state_at(15),
    )
    for name, rows in again.items():
        assert (rows == episode.observations[name][15:]).all()


def test_varied_episodes_depend_only_on_the_seed_and_start_where_plain_ones_do():
    alone, together = (shown("arm-lift-varied", {}, range(3), size) for size in (1, 3))
    for one, other, plain in zip(alone, together, shown("arm-lift", {}, range(3)), strict=True):
        assert one.success
        assert (one.actions == other.actions).all()
        assert (one.states["qpos"][0] == plain.states["qpos"][0]).all()
    for name in ("mass.cube", "delay", "colours", "light", "camera_offsets", "noise.force"):
        assert (alone[0].states[name][0] != alone[1].states[name][0]).any()


def test_variety_leaves_alone_what_the_file_gives():
    state = changed("arm-lift-varied", {"delay": 0, "mass.cube": 0.2}).reset(ONE, [Start(0)]).states
    assert state["delay"] == 0
    assert state["mass.cube"] == 0.2


def test_a_colour_is_seen(opengl):
    green = {"red": 0, "green": 1, "blue": 0}
    with closing(changed("arm-lift", {"colours.table": green})) as env:
        env.reset(ONE, [Start(0)])
        colour = np.median(env.pictures(ONE, ["wrist"], (32, 32))["wrist"], axis=(0, 1, 2))
    assert colour[1] > 150
    assert colour[0] == colour[2] == 0


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("fetch-push", {"delay": 0.05}),
        ("fetch-push", {"mass.robot0:gripper_link": 30}),
        ("adroit-door", {"gains.stiffness": 0.5}),
    ],
)
def test_other_simulators_vary_too(name, changes):
    actions = np.full((3, find_task(name).make(1).spec.action.size), 0.5)
    plain, varied = (next(iter(run(changed(name, c), actions).values())) for c in ({}, changes))
    assert np.abs(plain - varied)[-1].max() > 1e-4


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mass.cub": 1}, "Did you mean 'mass.cube'"),
        ({"mass.cube": 0}, "mass.cube"),
        ({"delay": (0.2, 0.1)}, "lowest, highest"),
        ({"noise.forse": 1}, "Did you mean 'force'"),
        ({"colours.tabel.red": 1}, "Did you mean 'table'"),
        ({"objects.cube.x.2": 1}, "list of 2"),
        ({"spacing.x": 1}, "single value"),
        ({"horizon": 0}, "horizon"),
    ],
)
def test_bad_settings_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        changed("arm-lift", changes)
