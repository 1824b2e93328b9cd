"""The `[arms.NAME]` and `[grippers.NAME]` tables of a profile: what actions mean, which
controllers carry them out, and within what limits. Units are metres, radians and seconds."""

import math
from dataclasses import dataclass
from typing import Literal

from imitate.core.errors import InputError, require_between

Numbers = float | tuple[float, ...]
"""One for each axis, or one for all. A Cartesian arm also takes two: for moving and for turning."""
Point = tuple[float, float, float]

CARTESIAN_AXES = ("x", "y", "z", "rx", "ry", "rz")
POSE_NAMES = ("x", "y", "z", "qw", "qx", "qy", "qz")
LONGEST_TIMEOUT = 0.5
FARTHEST = 20.0
"""Metres. A workspace beyond this was written in other units, and would bound nothing."""


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The first four are along each axis of the controller: joints, or x, y, z, rx, ry, rz."""

    speed: Numbers
    acceleration: Numbers
    tracking_error: Numbers
    """The run stops if the arm is this far from where it should be by now."""
    jump: Numbers
    """The run stops if an action asks for a place this far from the arm."""
    joint_low: tuple[float, ...]
    joint_high: tuple[float, ...]
    joint_speed: Numbers | None = None
    """Measured. A Cartesian arm needs it, since near a singularity a slow hand has fast joints."""
    workspace_low: Point | None = None
    workspace_high: Point | None = None
    """Corners of the box that the hand stays in. An arm whose pose is sensed needs them."""
    force: float | None = None
    torque: float | None = None
    """Magnitudes, in N and N m. An arm needs each that it senses."""
    stop_at: float = 0.5
    """The share of `force` or `torque` at which the run stops, since stopping takes time."""

    def __post_init__(self) -> None:
        for key in ("speed", "acceleration", "tracking_error", "jump", "joint_speed"):
            _require_positive(key, getattr(self, key))
        _require_positive("force", self.force)
        _require_positive("torque", self.torque)
        require_between("stop_at", self.stop_at, 0.01, 1)
        _require_range("joint", self.joint_low, self.joint_high)
        _require_range("workspace", self.workspace_low or (), self.workspace_high or ())
        for corner in (*(self.workspace_low or ()), *(self.workspace_high or ())):
            require_between("a corner of the workspace, in metres,", corner, -FARTHEST, FARTHEST)


@dataclass(frozen=True)
class Posture:
    """A redundant arm comes home with its elbow a little elsewhere each time, which misleads a
    policy that reads the joints. This puts it right, on a robot that obeys both controllers."""

    topic: str
    """Of JointTrajectory."""
    positions: tuple[float, ...]
    """Those of the joints at the last waypoint."""


@dataclass(frozen=True, kw_only=True)
class Arm:
    controller: Literal["trajectory", "position", "pose", "twist"]
    """It takes JointTrajectory, Float64MultiArray, PoseStamped or TwistStamped."""
    topic: str
    mode: Literal["absolute", "delta", "velocity"]
    """An action is a target, a change of the last target, or that change a second."""
    limits: Limits
    scale: Numbers | None = None
    """What an action of 1 stands for; actions then lie in -1..1. Not for absolute actions."""
    names: tuple[str, ...] | None = None
    """The action's components, as policies know them. By default the joints', or x, y, z…"""
    frame: str | None = None
    """What policies call the frame of Cartesian actions, if not as the pose's observation does."""
    joint_positions: str = "joint_positions"
    """The observation of its joints. The action and the limits follow that one's order."""
    pose: str | None = None
    force: str | None = None
    torque: str | None = None
    """The observations of these, where it senses them. Commands go out in the pose's frame."""
    joints: tuple[str, ...] | None = None
    """The order in which the controller takes the joints. A position controller needs it."""
    leash: Numbers | None = None
    """How far deltas may take the target beyond a blocked arm, which bounds how hard it presses."""
    lag: float = 0.1
    """Seconds by which the arm may trail its target before that counts as an error."""
    timeout: float | None = None
    """Seconds of silence after which the robot's own side stops a twist. Required for one."""
    twist_scale: Numbers = 1.0
    """The speed that a twist of 1 stands for, where the controller takes them without units."""
    home: tuple[tuple[float, ...], ...] = ()
    """Waypoints: joint positions, or poses as x, y, z, qw, qx, qy, qz. nan stays as it is."""
    posture: Posture | None = None
    """Taken after the last waypoint, by a Cartesian arm that has any."""
    retreat: float = 0.0
    """How far it first backs out along the way it came, along the axis that moves most."""
    home_speed: float = 0.25
    """The share of the speed limit at which it goes home."""

    def __post_init__(self) -> None:
        for key in ("scale", "leash", "twist_scale"):
            _require_positive(key, getattr(self, key))
        require_between("lag", self.lag, 0, 1)
        require_between("retreat", self.retreat, 0, 10)
        require_between("home_speed", self.home_speed, 0.01, 1)
        require_between("timeout", self.timeout, 0.001, LONGEST_TIMEOUT)
        if self.controller == "twist" and self.timeout is None:
            raise InputError(
                f"{self.topic} takes velocities, which would outlive this program if it were "
                "killed. Set a time-out in the robot's controller and state it as 'timeout', or "
                "use a position controller."
            )
        if self.controller == "position" and not self.joints:
            raise InputError(f"{self.topic} takes numbers without names. Add 'joints', in order.")
        if self.mode == "absolute" and self.scale is not None:
            raise InputError("absolute actions are in metres and radians. Remove 'scale'.")
        if self.leash is not None and (self.mode == "absolute" or self.controller == "twist"):
            raise InputError("neither absolute actions nor twists have a 'leash'. Remove it.")
        if self.is_cartesian and (self.pose is None or self.limits.joint_speed is None):
            raise InputError(
                "a Cartesian arm needs 'pose', which names an observation, and the limit "
                "'joint_speed'. Add them."
            )
        for key, limit in (("pose", "workspace_low"), ("force", "force"), ("torque", "torque")):
            if (getattr(self, key) is None) != (getattr(self.limits, limit) is None):
                raise InputError(
                    f"an arm has one of '{key}', which names an observation, and the limit "
                    f"'{limit}'. Give both."
                )

    @property
    def is_cartesian(self) -> bool:
        return self.controller in ("pose", "twist")

    @property
    def observations(self) -> tuple[str, ...]:
        """Those that its limits are checked against."""
        return tuple(filter(None, (self.joint_positions, self.pose, self.force, self.torque)))


@dataclass(frozen=True, kw_only=True)
class Gripper:
    """Its action is one absolute number. Each pair is that for closed, then that for open."""

    controller: Literal["position", "trajectory", "action", "parallel_action"]
    """A topic of Float64MultiArray or JointTrajectory, or the action GripperCommand or
    ParallelGripperCommand."""
    topic: str
    command: tuple[float, float]
    """What the controller is sent."""
    action: tuple[float, float] = (-1.0, 1.0)
    """What a policy gives."""
    opening: str = "gripper"
    """The observation of it, from 0 when closed to 1 when open."""
    joint: str | None = None
    """Its name, for `trajectory` and `parallel_action`."""
    effort: float | None = None
    """The most that it may exert, for the two actions."""
    speed: float | None = None
    """Strokes a second, for the two topics. By default the controller's own."""
    home: float | None = 1.0
    """The opening that it takes before the arms go home. nan keeps the grip."""

    def __post_init__(self) -> None:
        for key in ("command", "action"):
            closed, wide = getattr(self, key)
            if closed == wide or not math.isfinite(closed + wide):
                raise InputError(f"a gripper's '{key}' must be two different, finite numbers.")
        _require_positive("effort", self.effort)
        _require_positive("speed", self.speed)
        if self.home is not None and math.isnan(self.home):
            object.__setattr__(self, "home", None)
        require_between("a gripper's home", self.home, 0, 1)
        if self.controller in ("trajectory", "parallel_action") and self.joint is None:
            raise InputError(f"{self.topic} takes a joint by name. Add 'joint'.")
        if self.takes_goals and self.effort is None:
            raise InputError(f"{self.topic} needs a limit on the grip. Add 'effort'.")

    @property
    def takes_goals(self) -> bool:
        return self.controller in ("action", "parallel_action")


def _require_positive(key: str, numbers: Numbers | None) -> None:
    values = numbers if isinstance(numbers, tuple) else (numbers,)
    if not all(value is None or 0 < value < math.inf for value in values):
        raise InputError(f"'{key}' is {numbers}, but must be positive and finite.")


def _require_range(key: str, low: tuple[float, ...], high: tuple[float, ...]) -> None:
    pairs = zip(low, high, strict=False)
    if len(low) != len(high) or not all(-math.inf < a < b < math.inf for a, b in pairs):
        raise InputError(
            f"{key}_low is {list(low)} and {key}_high is {list(high)}. Give as many finite "
            "numbers in each, with every low below its high."
        )
