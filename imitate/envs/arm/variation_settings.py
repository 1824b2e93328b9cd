"""The `[parameters]` that vary an arm task's surroundings. Units are metres, degrees and seconds.

Each number may be a range instead, from which every episode draws a value of its own.
"""

from dataclasses import dataclass

from imitate.envs.drawn import Drawn, require_within

MOST_DISTRACTORS = 20


@dataclass(frozen=True)
class Distractors:
    """Boxes, cylinders and ellipsoids of any colour, which are seen but not felt."""

    count: int
    size: Drawn = (0.025, 0.06)
    """Drawn anew for the length, the width and the height."""
    x: Drawn = (0.32, 0.72)
    y: Drawn = (-0.2, 0.2)
    gap: float = 0.03
    """The least room between one and an object or another, as seen from above."""

    def __post_init__(self) -> None:
        require_within(0, MOST_DISTRACTORS, count=self.count)
        require_within(0.001, 1, size=self.size)
        require_within(-10, 10, x=self.x, y=self.y)
        require_within(0, 10, gap=self.gap)


@dataclass(frozen=True)
class Light:
    azimuth: Drawn | None = None
    """Where the sun stands, from the x axis towards y. By default, where it was."""
    elevation: Drawn | None = None
    strength: Drawn = 1.0
    """A factor on all light, as each of the next three is on its own colour."""
    red: Drawn = 1.0
    green: Drawn = 1.0
    blue: Drawn = 1.0

    def __post_init__(self) -> None:
        require_within(-360, 360, azimuth=self.azimuth)
        require_within(0, 90, elevation=self.elevation)
        require_within(0, 10, strength=self.strength)
        require_within(0, 10, red=self.red, green=self.green, blue=self.blue)


@dataclass(frozen=True)
class Offset:
    """From a camera's nominal pose, in its own frame: x is right, y up and z backwards."""

    x: Drawn = 0.0
    y: Drawn = 0.0
    z: Drawn = 0.0
    rx: Drawn = 0.0
    """With `ry` and `rz`, a rotation vector."""
    ry: Drawn = 0.0
    rz: Drawn = 0.0

    def __post_init__(self) -> None:
        require_within(-1, 1, x=self.x, y=self.y, z=self.z)
        require_within(-180, 180, rx=self.rx, ry=self.ry, rz=self.rz)


@dataclass(frozen=True)
class Nudge:
    """One jump of an object across the table, as soon as both `after` and `within` allow."""

    object: str
    distance: Drawn = (0.03, 0.05)
    direction: Drawn = (0.0, 360.0)
    """From the x axis towards y."""
    yaw: Drawn = 0.0
    after: Drawn = 0.0
    """The time since the episode began."""
    within: Drawn = (0.06, 0.15)
    """How near the gripper has come, which is the same moment for quick and slow policies."""

    def __post_init__(self) -> None:
        require_within(0, 10, distance=self.distance, within=self.within)
        require_within(-360, 360, direction=self.direction, yaw=self.yaw)
        require_within(0, 50_000, after=self.after)


@dataclass(frozen=True)
class Colour:
    """By default, any."""

    red: Drawn = (0.0, 1.0)
    green: Drawn = (0.0, 1.0)
    blue: Drawn = (0.0, 1.0)
    blend: Drawn = 1.0
    """How far each part goes from its own colour to this one."""

    def __post_init__(self) -> None:
        require_within(0, 1, **vars(self))
