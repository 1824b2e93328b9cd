"""The `[parameters]` of an arm task. Lengths are in metres, joints in MuJoCo's units, and other
angles in degrees."""

import math
from dataclasses import dataclass, field, replace
from importlib import resources
from pathlib import Path
from typing import Literal

from imitate.core import schema
from imitate.core.errors import InputError, require_between, unknown
from imitate.envs.arm.camera_settings import Camera
from imitate.envs.arm.variation_settings import Colour, Distractors, Light, Nudge, Offset
from imitate.envs.dynamics import Dynamics

FOLDER = Path(str(resources.files("imitate_scenes") / "arm"))
GRIPPER = "gripper"
"""What conditions call the point between the fingers."""
RATE = 20
MOST_VARIETY = 2
METRES_PER_ACTION = 0.02
RADIANS_PER_ACTION = 0.1

Range = tuple[float, float]
Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Gripper:
    joints: tuple[str, ...]
    open: tuple[float, ...]
    """Each joint's position when fully open."""
    closed: tuple[float, ...]
    force: float = 20.0
    """The most that each joint exerts: newtons if it slides, newton metres if it turns."""
    model: Path | None = None
    """An MJCF or URDF file of the gripper, if the arm's lacks it. It is mounted at the arm's
    `site`, before `offset` and `turn`."""

    def __post_init__(self) -> None:
        _require_one_each(self.joints, open=self.open, closed=self.closed)
        require_between("force", self.force, 0.001, 10_000)
        if any(wide == shut for wide, shut in zip(self.open, self.closed, strict=True)):
            raise InputError("a gripper joint is the same open as closed. Leave that joint out.")


@dataclass(frozen=True)
class Arm:
    model: Path
    """An MJCF or URDF file of the arm."""
    joints: tuple[str, ...]
    """From the base to the wrist."""
    home: tuple[float, ...]
    """Where the joints start."""
    site: str
    """A site or a body. After `offset` and `turn` it lies between the fingertips, with z pointing
    out of the gripper and y along the way that the fingers close."""
    gripper: Gripper
    offset: Vector = (0.0, 0.0, 0.0)
    """In the site's own frame."""
    turn: Vector = (0.0, 0.0, 0.0)
    """About the site's own x, then y, then z."""
    base: Vector = (0.0, 0.0, 0.0)
    """Where the model's origin stands."""
    speeds: tuple[float, ...] | None = None
    """Each joint's limit a second. By default 2."""

    def __post_init__(self) -> None:
        _require_one_each(self.joints, home=self.home, speeds=self.speeds)
        for speed in self.speeds or ():
            require_between("a joint's speed", speed, 0.001, 100)
        for name in ("offset", "turn", "base"):
            for value in getattr(self, name):
                _require_plausible(name, value, is_angle=name == "turn")
        names = self.joints + self.gripper.joints
        if len(set(names)) < len(names):
            raise InputError(f"a joint is named twice in {', '.join(names)}. Name each once.")


@dataclass(frozen=True)
class Placement:
    """The ranges that a body's start is drawn from. What is left out stays as in the scene."""

    x: Range | None = None
    y: Range | None = None
    z: Range | None = None
    yaw: Range | None = None
    """A turn about the vertical, from the body's attitude in the scene."""

    def __post_init__(self) -> None:
        for name, bounds in ranges(self).items():
            for bound in bounds:
                _require_plausible(name, bound, is_angle=name == "yaw")


@dataclass(frozen=True)
class Condition:
    """Ranges that must all hold. Either end may be infinite."""

    of: str
    """An object, or the gripper."""
    relative_to: str | None = None
    """Another. By default, the world's origin."""
    x: Range | None = None
    """Along the world's axis, as are `y` and `z`."""
    y: Range | None = None
    z: Range | None = None
    distance: Range | None = None
    horizontal: Range | None = None
    """The distance as seen from above."""
    tilt: Range | None = None
    """The angle between the two z axes."""
    angle: Range | None = None
    """That of the rotation from one to the other."""

    def __post_init__(self) -> None:
        if not ranges(self):
            raise InputError(f"a condition on '{self.of}' has no range. Add one, such as z.")
        if self.of == self.relative_to:
            raise InputError(f"a condition measures '{self.of}' from itself. Correct one name.")


@dataclass(frozen=True)
class Tool:
    """A body of the scene that is clamped in the gripper, which then ignores its command."""

    body: str
    """Its pose in the scene is taken to be in the gripper's frame."""
    opening: float
    """Where the fingers stay, from 0 (closed) to 1."""

    def __post_init__(self) -> None:
        require_between("opening", self.opening, 0, 1)


def panda() -> Arm:
    path = FOLDER / "panda.toml"
    arm = schema.parse(Arm, schema.read_toml(path), path)
    return replace(arm, model=FOLDER / arm.model)


@dataclass(frozen=True)
class ArmParameters(Dynamics):
    scene: Path
    """An MJCF file of what stands on the table."""
    conditions: tuple[Condition, ...]
    """Success is all of them at once."""
    objects: dict[str, Placement] = field(default_factory=dict)
    """The scene's bodies that are observed, and where they start."""
    spacing: float = 0.0
    """The least horizontal distance between the starts of objects that are placed at random."""
    tool: Tool | None = None
    control: Literal["cartesian", "joints"] = "cartesian"
    arm: Arm = field(default_factory=panda)
    distractors: Distractors = field(default_factory=lambda: Distractors(0))
    light: Light | None = None
    cameras: dict[str, Camera] = field(default_factory=dict)
    """Calibrated ones, which replace any of the same name."""
    camera_offsets: dict[str, Offset] = field(default_factory=dict)
    nudge: Nudge | None = None
    colours: dict[str, Colour] = field(default_factory=dict)
    """By a body of the scene, or `table`, `background` or `arm`."""
    variety: float = 0.0
    """How widely to vary whatever else is left out. 1 is broad."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("variety", self.variety, 0, MOST_VARIETY)
        require_between("spacing", self.spacing, 0, 10)
        if not self.conditions:
            raise InputError("there are no conditions, so nothing could fail. Add one.")
        if taken := {GRIPPER, "ee"} & set(self.objects):
            raise InputError(f"the name '{taken.pop()}' is the arm's own. Rename that body.")
        if self.tool and ranges(self.objects.get(self.tool.body, Placement())):
            raise InputError(f"'{self.tool.body}' starts in the gripper. Remove its ranges.")
        placed = [name for name, placement in self.objects.items() if ranges(placement)]
        if self.nudge and self.nudge.object not in placed:
            hint = "Only an object that is placed at random can be nudged."
            raise unknown("object to nudge", self.nudge.object, placed, hint)
        known = [GRIPPER, *self.objects]
        for condition in self.conditions:
            for name in (condition.of, condition.relative_to):
                if name is not None and name not in known:
                    raise unknown("object", name, known, "List it under [parameters.objects].")


def ranges(record: Placement | Condition) -> dict[str, Range]:
    """Those that are given, by name."""
    given = {name: value for name, value in vars(record).items() if isinstance(value, tuple)}
    for name, (low, high) in given.items():
        if not low <= high:
            raise InputError(f"{name} is [{low}, {high}], but must be [lowest, highest].")
    return given


def _require_plausible(name: str, value: float, *, is_angle: bool) -> None:
    unit, most = ("degrees", 360) if is_angle else ("metres", 10)
    require_between(f"{name}, in {unit},", value, -most, most)


def _require_one_each(joints: tuple[str, ...], **lists: tuple[float, ...] | None) -> None:
    if not joints:
        raise InputError("joints is empty. Name at least one.")
    for name, values in lists.items():
        if values is not None and (len(values) != len(joints) or not math.isfinite(sum(values))):
            raise InputError(
                f"{name} is {list(values)}, but must be {len(joints)} finite numbers, one a joint."
            )
