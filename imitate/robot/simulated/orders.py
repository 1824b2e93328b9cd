"""Reading the controllers' messages as strictly as the real controllers do."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from imitate.core.spec import Array
from imitate.robot import messages
from imitate.robot.simulated import topics
from imitate.robot.simulated.motions import Motion, Trajectory
from imitate.robot.simulated.world import World
from imitate.robot.transport import Message

Order = tuple[str, Callable[[], Motion]]
"""The part that is to move, and what makes its motion once the order takes effect."""

LARGEST = 1e6


class Orders:
    def __init__(self, world: World, twist_timeout: float | None) -> None:
        self._world, self._motions = world, world.motions
        self._twist_ticks = None if twist_timeout is None else round(twist_timeout / world.tick)
        self.readers: dict[str, tuple[str, Callable[[Message], Order]]] = {
            topics.POSE_TARGET: (messages.POSE, self._pose),
            topics.TWIST: (messages.TWIST, self._twist),
            topics.JOINT_TARGETS: (messages.FLOAT_ARRAY, self._joints),
            topics.TRAJECTORY: (messages.JOINT_TRAJECTORY, self._trajectory),
            topics.GRIPPER_TARGET: (messages.FLOAT_ARRAY, self._gripper),
        }
        """Each topic's type and reader."""

    def gripper_goal(self, goal: Message) -> Order:
        return self._gripper(messages.float_array(messages.read_gripper_goal(goal)))

    def _pose(self, message: Message) -> Order:
        _require_base_frame(message["header"]["frame_id"])
        pose = _numbers(messages.read_pose(message), 7)
        if (norm := np.linalg.norm(pose[3:])) < 1e-6:
            raise ValueError("its quaternion is zero")
        pose[3:] /= norm
        return "arm", lambda: self._motions.to_pose(pose)

    def _twist(self, message: Message) -> Order:
        _require_base_frame(message["header"]["frame_id"] or topics.BASE_FRAME)
        twist = _numbers(messages.read_twist(message), 6)
        return "arm", lambda: islice(self._motions.at_twist(twist), self._twist_ticks)

    def _joints(self, message: Message) -> Order:
        positions = _numbers(messages.read_float_array(message), len(self._world.joints))
        return "arm", lambda: self._motions.to_joints(positions)

    def _gripper(self, message: Message) -> Order:
        (opening,) = _numbers(messages.read_float_array(message), 1).clip(0, 1)
        return "fingers", lambda: self._motions.to_opening(opening)

    def _trajectory(self, message: Message) -> Order:
        names, points, joints = message["joint_names"], message["points"], self._world.joints
        if sorted(names) != sorted(joints):
            raise ValueError(f"it must name each of {', '.join(joints)} once")
        if not points:
            raise ValueError("it has no points")
        order = [names.index(joint) for joint in joints]

        def rows(field: str) -> Array:
            return np.array([_numbers(point[field], len(joints))[order] for point in points])

        times = np.array([messages.read_stamp(point["time_from_start"]) for point in points])
        if not (times[0] >= 0 and (np.diff(_numbers(times, len(points))) > 0).all()):
            raise ValueError("its points' times must rise from zero")
        speeds = rows("velocities") if any(point.get("velocities") for point in points) else None
        if speeds is not None and speeds[-1].any():
            raise ValueError("its last point's velocities must be zero")
        trajectory = Trajectory(times, rows("positions"), speeds)
        return "arm", lambda: self._motions.along(trajectory, self._world.setpoint_speeds)


def _numbers(values: Array, count: int) -> Array:
    numbers = np.array(values, float)
    if numbers.shape != (count,):
        raise ValueError(f"it has {numbers.size} numbers where {count} belong")
    if not (np.abs(numbers) <= LARGEST).all():
        raise ValueError("it holds NaN or a huge number")
    return numbers


def _require_base_frame(frame: str) -> None:
    if frame != topics.BASE_FRAME:
        raise ValueError(f"its frame_id is '{frame}', but must be '{topics.BASE_FRAME}'")
