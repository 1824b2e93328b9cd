"""`imitate calibrate` and `imitate calibration-board`"""

import math
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from imitate.core.errors import InputError
from imitate.core.files import require_writable, write_bytes

SQUARE = 35.0
"""Millimetres, at which the board fits both A4 and Letter paper."""


@dataclass(frozen=True)
class Calibration:
    task: str
    """The file that was written."""
    camera: str
    parameters: dict[str, Any]
    """The camera's table in that file."""
    field_of_view: tuple[float, float]
    """Across and down, in degrees."""
    views: int
    strays: int
    """Further views, left out because they disagree with the rest."""
    coverage: float
    """The fraction of the picture in which the board was seen."""
    reprojection_error: float
    """Of the lens alone, in pixels. Each error is a root mean square."""
    hand_eye_pixels: float
    """From the corners as seen to where the hand's pose puts them."""
    hand_eye_millimetres: float
    hand_eye_degrees: float
    distortion: float
    """The most pixels by which the lens bends what it saw. The simulator does not draw this."""
    distortion_coefficients: tuple[float, ...]
    """k1, k2, p1, p2 and k3, as OpenCV and ROS have them."""
    pose_gap: tuple[float, float] | None
    """Millimetres and degrees from the recorded hand to the task's at the same joint positions,
    if the dataset has those. The simulated camera is out of place by as much."""


@dataclass(frozen=True)
class PrintableBoard:
    picture: str
    square: float
    """In millimetres, as are `width` and `height`."""
    width: float
    height: float


def calibrate(
    dataset: str | Path,
    /,
    *,
    camera: str,
    out: str | Path,
    task: str | None = None,
    square: float = SQUARE,
    pose: str = "ee_pose",
    overwrite: bool = False,
    **reading: Any,
) -> Calibration:
    """Find a real camera's lens and pose, and write a task that is seen through it.

    The camera may ride on the hand and see a still board, or stand still and see it in the hand.

    Args:
        dataset: A recording at the camera's full size, in which the hand pauses at 15 or more
            poses that show the board from `imitate calibration-board`.
        camera: Its name in the dataset, and in the new task.
        out: The task file to write.
        task: The arm task that the new one extends, if not the one that the dataset names.
        square: The side of the board's squares as printed, in millimetres.
        pose: The observation that holds the hand's position and quaternion.
        overwrite: Replace the task file if it exists.
    """
    from imitate.commands.recorded_task import recorded_task
    from imitate.core import schema
    from imitate.data.opening import open_dataset
    from imitate.envs.opengl import importing_mujoco
    from imitate.envs.task_writing import base_parameters, require_extendable, write_task
    from imitate.robot.calibration.board import Board
    from imitate.robot.calibration.hand_eye import rms
    from imitate.robot.calibration.lens import coverage
    from imitate.robot.calibration.solving import solve
    from imitate.robot.calibration.views import choose_views

    with importing_mujoco():
        from imitate.envs.arm.rules import ArmRules
        from imitate.robot.calibration.frames import pose_gap

    board, source, out = Board(square), open_dataset(dataset, **reading), Path(out)
    base = recorded_task(source.path, source.task, task)
    with closing(base.make(1)) as env:
        rules = getattr(env, "rules", None)
        if not isinstance(rules, ArmRules):
            raise InputError(
                f"{base.name} is not an arm task, so its cameras cannot be moved. Give --task one "
                "that is, such as arm-lift."
            )
    require_extendable(out, base.name, overwrite=overwrite)
    views = choose_views(source, camera, pose, board)
    height, width = source.spec.observations[camera].shape[:2]
    solution = solve(views, (width, height), board)
    found, hand_eye = solution.camera(), solution.hand_eye
    result = Calibration(
        task=str(out),
        camera=camera,
        parameters=schema.plain(found),
        field_of_view=(_angle(width, found.focal[0]), _angle(height, found.focal[1])),
        views=len(solution.views),
        strays=len(views) - len(solution.views),
        coverage=coverage([view.sighting for view in solution.views], found.resolution),
        reprojection_error=solution.lens.error,
        hand_eye_pixels=rms(hand_eye.pixels),
        hand_eye_millimetres=1000 * rms(hand_eye.metres),
        hand_eye_degrees=rms(hand_eye.degrees),
        distortion=solution.distortion(),
        distortion_coefficients=tuple(solution.lens.coefficients.tolist()),
        pose_gap=pose_gap(source, solution.views, rules.spec, rules.batch.model),
    )
    note = (
        f"`imitate calibrate` found the camera '{camera}' from {result.views} views in "
        f"{source.path.absolute().name}.\nThey agree with it to {result.hand_eye_millimetres:.1f} "
        f"mm and {result.hand_eye_degrees:.2f} degrees."
    )
    cameras = base_parameters(base.name).get("cameras", {}) | {camera: result.parameters}
    write_task(out, base.name, {"cameras": cameras}, note)
    return result


def calibration_board(
    picture: str | Path, /, *, square: float = SQUARE, overwrite: bool = False
) -> PrintableBoard:
    """Write the board that `imitate calibrate` looks for, to be printed at 100%.

    Args:
        picture: The PNG file to write.
        square: The side of a square, in millimetres. The default fits A4 and Letter paper.
        overwrite: Replace the file if it exists.
    """
    from imitate.robot.calibration.board import Board

    board, path = Board(square), Path(picture)
    if path.suffix.lower() != ".png":
        raise InputError(f"the board is a PNG picture, so {path} must end in .png. Rename it.")
    require_writable(path, overwrite=overwrite)
    write_bytes(path, board.png())
    return PrintableBoard(str(path), square, *board.paper())


def _angle(pixels: int, focal: float) -> float:
    return math.degrees(2 * math.atan(pixels / 2 / focal))
