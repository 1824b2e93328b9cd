"""The "real" cameras are plain MJCF ones, which owe nothing to the code under test."""

import tomllib
from contextlib import closing
from itertools import islice

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import RigidTransform, Rotation

import imitate
from imitate import InputError
from imitate.cli import calibration_reports
from imitate.cli.layout import report
from imitate.core.env import Start
from imitate.core.episode import Episode
from imitate.core.spec import Feature, Quaternion, Spec
from imitate.data.store import Store
from imitate.envs.arm.settings import panda
from imitate.envs.cameras import picture
from imitate.envs.catalogue import find_task
from imitate.robot.calibration.board import Board

pytestmark = pytest.mark.usefixtures("opengl")
SIZE, ONE, PAUSE = (480, 640), np.array([0]), 6
BOARD = '<geom type="box" size="{} {} 0.0001" material="board" contype="0" conaffinity="0" {}/>'
SCENE = """<mujoco>
  <asset>
    <texture name="board" type="2d" file="board.png"/>
    <material name="board" texture="board" emission="0.3"/>
  </asset>
  <worldbody>{}<body name="held" pos="0 0 0.01">
    <inertial pos="0 0 0" mass="0.01" diaginertia="1e-5 1e-5 1e-5"/>{}
  </body></worldbody>
</mujoco>"""
TASK = """extends = "arm-reach"
[parameters]
scene = "{}.xml"
objects = {{}}
conditions = [{{ of = "gripper", z = [0, 1] }}]
tool = {{ body = "held", opening = 0.0 }}
"""
# Positions, and turns about x, y and z, of the camera's optical frame.
TRUTH = {
    "hand": {"position": (0.05, -0.02, 0.012), "turn": (6, -9, 85), "fovy": 58},
    "world": {"position": (1.02, 0.05, 0.5), "turn": (-100, 3, 94), "fovy": 47},
}


def true_turn(mount):
    return Rotation.from_euler("xyz", TRUTH[mount]["turn"], degrees=True)


def hidden_task(folder, mount):
    """A board on the table and a camera in the hand, or the other way round."""
    printed = imitate.calibration_board(folder / "board.png", overwrite=True)
    halves = printed.width / 2000, printed.height / 2000
    right, down, _ = true_turn(mount).as_matrix().T
    place = np.subtract(TRUTH[mount]["position"], (0, 0, 0.01 * (mount == "hand")))
    numbers = [" ".join(map(str, values)) for values in (place, [*right, *-down])]
    camera = '<camera name="real" pos="{}" xyaxes="{}" fovy="{}"/>'
    camera = camera.format(*numbers, TRUTH[mount]["fovy"])
    if mount == "hand":
        parts = BOARD.format(*halves, 'pos="0.5 0 0.0019" euler="0 0 90"'), camera
    else:
        parts = camera, BOARD.format(*halves, 'pos="0.13 0 0.02" xyaxes="0 -1 0 0 0 -1"')
    (folder / f"{mount}.xml").write_text(SCENE.format(*parts))
    (folder / f"{mount}.toml").write_text(TASK.format(mount))
    return str(folder / f"{mount}.toml")


def shots(task, joint_changes, size=SIZE, camera="real", wanted=lambda pose: True):
    """The hand's pose and the picture, at each of these changes from the home position."""
    with closing(find_task(task).make(1)) as env:
        camera = camera if camera in env.cameras else f"tool/{camera}"
        env.reset(ONE, [Start(0)])
        home = env.rules.batch.qpos[0].copy()
        for change in joint_changes:
            qpos = home + np.pad(change, (0, len(home) - 7))
            seen = env.reset(ONE, [Start(0, {"qpos": qpos})]).observations
            if wanted(pose := seen["ee_pose"][0].copy()):
                yield pose, picture(env, 0, camera, size)


def aimed_shots(task, mount):
    """As a person would take them, with the middle of the board in the picture."""
    camera = RigidTransform.from_components(TRUTH[mount]["position"], true_turn(mount))

    def is_aimed(pose):
        hand = RigidTransform.from_components(
            pose[:3], Rotation.from_quat(pose[3:], scalar_first=True)
        )
        middle = hand.inv().apply((0.5, 0, 0)) if mount == "hand" else hand.apply((0.13, 0, 0.03))
        x, y, z = camera.inv().apply(middle)
        return abs(x) < 0.4 * z and abs(y) < 0.27 * z

    return list(islice(shots(task, wandering(500), wanted=is_aimed), 18))


def wandering(count):
    return np.random.default_rng(0).uniform(-1, 1, (count, 7)) * [
        0.2,
        0.2,
        0.1,
        0.2,
        0.4,
        0.35,
        0.6,
    ]


def save(path, views, *, pause=PAUSE, late=1, order="wxyz", joints=None):
    """The hand pauses at each view, and pictures come `late` by that many steps."""
    poses, pictures = (np.repeat(column, pause, axis=0) for column in zip(*views, strict=True))
    features = {
        "ee_pose": Feature("vector", (7,), "float64", quaternions=(Quaternion(3, order),)),
        "real": Feature("image", pictures.shape[1:], "uint8"),
    }
    seen = {"ee_pose": poses, "real": np.roll(pictures, late, axis=0)}
    if joints is not None:
        features["joint_positions"] = Feature("vector", (7,), "float64")
        seen["joint_positions"] = np.repeat(joints, pause, axis=0)
    spec = Spec(features, Feature("vector", (1,), "float64"), rate=10)
    Store(path, spec, None).append(Episode(seen, np.zeros((len(poses) - 1, 1))))
    return path


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hidden")
    tasks = {mount: hidden_task(folder, mount) for mount in TRUTH}
    return {mount: (task, aimed_shots(task, mount)) for mount, task in tasks.items()}


@pytest.fixture
def calibrate(tmp_path):
    def run(views, saving=None, **options):
        options = {"camera": "real", "task": "arm-lift", "out": tmp_path / "seen.toml"} | options
        return imitate.calibrate(save(tmp_path / "recording", views, **saving or {}), **options)

    return run


def assert_true(found, mount):
    turn = Rotation.from_quat(found["quaternion"], scalar_first=True)
    focal = SIZE[0] / 2 / np.tan(np.radians(TRUTH[mount]["fovy"]) / 2)
    assert found["mount"] == mount
    assert found["position"] == pytest.approx(TRUTH[mount]["position"], abs=0.002)
    assert np.degrees((turn.inv() * true_turn(mount)).magnitude()) < 0.4
    assert found["focal"] == pytest.approx((focal, focal), rel=0.005)
    assert found["centre"] == pytest.approx((319.5, 239.5), abs=3)


@pytest.mark.parametrize("mount", TRUTH)
def test_the_written_task_sees_what_the_hidden_camera_saw(filmed, calibrate, mount):
    hidden, views = filmed[mount]
    result = calibrate(views, task=hidden)
    assert_true(result.parameters, mount)
    assert result.reprojection_error < 0.3
    assert result.hand_eye_millimetres < 1
    assert result.distortion < 1
    assert f"{result.reprojection_error:.2f} pixels" in report(result)

    unseen = [np.full(7, 0.05)]
    real, drawn = (Board(35).find(next(shots(task, unseen))[1]) for task in (hidden, result.task))
    assert np.abs(real.pixels - drawn.pixels).max() < 1.5


def test_blurred_frames_and_a_knocked_board_are_left_out(filmed, calibrate):
    views = [list(view) for view in filmed["hand"][1]]
    views[0][1] = cv2.blur(views[0][1], (6, 1))
    views[1][1] = np.roll(views[1][1], 25, axis=1)
    assert Board(35).find(views[0][1])
    found = sum(Board(35).find(picture) is not None for _, picture in views)
    result = calibrate(views)
    assert (result.views, result.strays) == (found - 2, 1)
    assert_true(result.parameters, "hand")


def test_distortion_is_measured_and_does_not_move_the_camera(filmed, calibrate):
    focal = 240 / np.tan(np.radians(29))
    matrix = np.array([[focal, 0, 319.5], [0, focal, 239.5], [0, 0, 1]])
    grid = np.stack(np.meshgrid(np.arange(640.0), np.arange(480.0)), -1).astype(np.float32)
    bent = np.array([-0.1, 0, 0, 0])
    sources = cv2.undistortPoints(grid.reshape(-1, 1, 2), matrix, bent, P=matrix).reshape(
        grid.shape
    )
    views = [(p, cv2.remap(seen, sources, None, cv2.INTER_LINEAR)) for p, seen in filmed["hand"][1]]
    result = calibrate(views)
    assert_true(result.parameters, "hand")
    assert result.distortion_coefficients[0] == pytest.approx(-0.1, abs=0.01)
    assert 480 * calibration_reports.MOST_DISTORTION < result.distortion < 0.1 * 400**3 / focal**2
    assert "rectified" in report(result)


def test_another_camera_of_the_base_task_is_kept(filmed, calibrate, tmp_path):
    views = [(pose[[0, 1, 2, 4, 5, 6, 3]], seen) for pose, seen in filmed["hand"][1][:14]]
    first = calibrate(views, {"order": "xyzw"})
    assert first.parameters["mount"] == "hand"
    (tmp_path / "seen.toml").write_text(
        (tmp_path / "seen.toml").read_text().replace("cameras.real", "cameras.wrist")
    )
    options = {"camera": "real", "task": first.task, "overwrite": True}
    imitate.calibrate(tmp_path / "recording", out=tmp_path / "more" / "both.toml", **options)
    written = tomllib.loads((tmp_path / "more" / "both.toml").read_text())
    assert written["extends"] == "../seen.toml"
    assert set(written["parameters"]["cameras"]) == {"wrist", "real"}
    with pytest.raises(InputError, match="extends and so cannot replace"):
        imitate.calibrate(tmp_path / "recording", out=first.task, **options)


def test_a_pose_in_another_frame_than_the_tasks_is_pointed_out(filmed, calibrate):
    changes = wandering(12) * [0.5, 0.3, 1, 0.3, 0.5, 0.4, 1]
    views = [(pose + np.eye(7)[2] / 10, seen) for pose, seen in shots(filmed["hand"][0], changes)]
    result = calibrate(views, {"joints": changes + panda().home})
    assert result.pose_gap == pytest.approx((100, 0), abs=0.01)
    assert "hand is 100 mm and 0.0° from the task's" in report(result)


def shuffled(views):
    return [(pose, seen) for (pose, _), (_, seen) in zip(views, views[::-1], strict=True)]


@pytest.mark.parametrize(
    ("spoil", "options", "cause"),
    [
        (lambda views: views[:5], {}, "still at 5 different poses"),
        (list, {"saving": {"pause": 2}}, "hold still for a second"),
        (lambda views: [(p, seen[:, ::-1]) for p, seen in views[:9]], {}, "board at 0 of 9"),
        (lambda views: [(p, seen[::6, ::6]) for p, seen in views], {}, "107×80, too small"),
        (lambda views: shuffled(views[:12]), {}, "disagree by"),
        (lambda views: views[:14], {"square": 37}, r"measure 3(4\.9|5\.[01]) mm, not 37"),
        (lambda views: views[:1], {"camera": "reel"}, "Did you mean 'real'"),
        (lambda views: views[:1], {"pose": "real"}, "unknown pose"),
        (lambda views: views[:1], {"task": "fetch-push"}, "not an arm task"),
        (lambda views: views[:1], {"task": None}, "names no task"),
    ],
)
def test_refusals_name_the_cause(filmed, calibrate, tmp_path, spoil, options, cause):
    with pytest.raises(InputError, match=cause):
        calibrate(spoil(filmed["hand"][1]), **options)
    assert not (tmp_path / "seen.toml").exists()


def test_turns_about_one_axis_are_refused(filmed, calibrate):
    # At home, the first and the last joint both turn about the vertical.
    views = list(shots(filmed["hand"][0], wandering(12) * [1, 0, 0, 0, 0, 0, 1]))
    with pytest.raises(InputError, match="about one axis only"):
        calibrate(views)


@pytest.mark.parametrize("size", [(480, 640), (400, 400), (270, 600), (720, 960)])
def test_a_lens_is_drawn_as_its_pictures_would_be_cropped_and_scaled(filmed, tmp_path, size):
    """The board's corners lie where OpenCV's own projection puts them."""
    task, place = tmp_path / "lens.toml", np.array([0.48, 0.02, 0.5])
    turn = Rotation.from_euler("xyz", (175, 4, 80), degrees=True)
    task.write_text(
        f'extends = "{filmed["hand"][0]}"\n[parameters]\ncamera_offsets.side.x = 0.01\n'
        f'[parameters.cameras.side]\nmount = "world"\nposition = {place.tolist()}\n'
        f"quaternion = {turn.as_quat(scalar_first=True).tolist()}\nresolution = [640, 480]\n"
        "focal = [610, 570]\ncentre = [345, 220]\n"
    )
    aside = [[1.5, 0, 0, 0, 0, 0, 0]]
    seen = Board(35).find(next(shots(str(task), aside, size, "side"))[1])
    across, down = (seen.points[:, :2] - (0.1225, 0.0875)).T
    corners = np.stack([0.5 + down, across, np.full_like(down, 0.002)], axis=1)
    x, y, z = (turn.inv().apply(corners - place) - (0.01, 0, 0)).T
    whole = np.stack([610 * x / z + 345, 570 * y / z + 220], axis=1)
    zoom = max(size[0] / 480, size[1] / 640)
    expected = (whole - (319.5, 239.5)) * zoom + (np.array(size[::-1]) - 1) / 2
    assert np.abs(seen.pixels - expected).mean() < 0.25


def test_the_board_prints_at_its_true_size(tmp_path):
    printed = imitate.calibration_board(tmp_path / "board.png", square=30)
    with Image.open(printed.picture) as image:
        pixels_a_millimetre, pixels = image.info["dpi"][0] / 25.4, np.array(image.convert("RGB"))
    corners = Board(30).find(pixels).pixels
    assert np.ptp(corners, axis=0) / pixels_a_millimetre == pytest.approx((150, 90), abs=0.05)
    assert pixels.shape[1] / pixels_a_millimetre == pytest.approx(printed.width, abs=0.05)
    with pytest.raises(InputError, match="already exists"):
        imitate.calibration_board(printed.picture)
