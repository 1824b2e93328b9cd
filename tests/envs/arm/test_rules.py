import numpy as np
import pytest

from imitate.core.env import Start
from imitate.envs.arm.poses import heading
from imitate.envs.catalogue import find_task


def test_taps_of_keys_lift_the_cube(drive):
    arm = drive("arm-lift", 24)
    for axes, taps in [((1, 1, 0, 1), 12), ((1, 1, 1, 1), 20)]:
        for _ in range(taps):
            way = arm.now.observations["cube_from_gripper"] * axes
            # Lined up by eye: to 12 mm and 20°.
            keys = np.sign(way) * (np.abs(way) > (0.012, 0.012, 0.012, 0.35))
            arm.step(np.insert(keys, (3, 3, 4), (0, 0, 1), axis=1))
            arm.hold(1, gripper=1)
    arm.hold(6, gripper=-1)
    arm.hold(8, z=1, gripper=-1)
    assert arm.success.all()


def test_a_shaken_cube_stays_in_the_grip_and_a_released_one_is_no_success(drive):
    arm = drive("arm-lift", 16)
    arm.follow(find_task("arm-lift").make_expert(arm.env), 40)
    for x, y in np.random.default_rng(0).uniform(-1, 1, (20, 2)):
        arm.hold(1, x=x, y=y, gripper=-1)
        arm.hold(1, x=-x, y=-y, gripper=-1)
    assert arm.success.all()
    arm.hold(6, gripper=1)
    assert not arm.success.any()


@pytest.mark.parametrize(
    ("x", "y", "yaw", "fits"),
    [
        (0.0008, -0.0008, 0, True),
        (0.003, 0, 0, False),
        (0, 0.003, 0, False),
        (0, 0, 90, False),
        (0, 0, 180, False),
    ],
)
def test_the_peg_enters_only_within_its_clearance_and_one_way_round(x, y, yaw, fits, drive):
    arm, half = drive("arm-insert"), np.radians(yaw) / 2
    arm.reset(
        mocap_pos=np.array([[arm["peg_pose"][0] + x, y, 0.001]]),
        mocap_quat=np.array([[np.cos(half), 0, 0, np.sin(half)]]),
    )
    arm.hold(14, z=-1)
    arm.hold(25, z=-0.1)
    assert arm.success[0] == fits
    assert fits or arm["peg_pose"][2] > 0.029


def test_starts_cover_their_ranges_and_keep_their_spacing(drive):
    seen = drive("arm-stack", 200).now.observations
    cube, base = seen["cube_pose"], seen["base_pose"]
    assert np.linalg.norm((cube - base)[:, :2], axis=1).min() >= 0.12
    drawn = np.hstack([cube[:, :2], heading(cube)])
    assert drawn.min(axis=0) == pytest.approx([0.32, -0.2, -np.pi / 4], abs=0.03)
    assert drawn.max(axis=0) == pytest.approx([0.72, 0.2, np.pi / 4], abs=0.03)


@pytest.mark.parametrize("name", ["arm-stack", "arm-insert", "arm-drawer"])
def test_a_saved_state_continues_bit_for_bit_in_another_batch(name, demonstrations, make):
    episode, env, world = demonstrations(name)[5], make(name), np.array([0])
    env.reset(world, [Start(seed=99, state=episode.state_at(24))])
    for step in range(24, 60):
        seen = env.step(world, episode.actions[step][None]).after.observations
        for key, rows in seen.items():
            assert np.array_equal(rows[0], episode.observations[key][step + 1]), (step, key)
