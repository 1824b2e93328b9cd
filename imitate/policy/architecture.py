"""Everything about a network that is not a learned number."""

from dataclasses import dataclass
from typing import Literal

from imitate.core.errors import InputError, require_between
from imitate.policy.inputs import Input

LIMITS = {
    "history": 64,
    "chunk": 256,
    "execute": 256,
    "width": 4096,
    "depth": 16,
    "components": 64,
    "image_size": 1024,
}
IMAGE_SIZE = 128

Trunk = Literal["plain", "residual"]


@dataclass(frozen=True)
class Anchor:
    """The action's `component` is a target for this `column` of an observation."""

    component: int
    observation: str
    column: int


@dataclass(frozen=True)
class Bearing:
    """Something's `pose` in a plane, (x, y, angle), and the `robot`'s (x, y) in the same plane."""

    pose: Input
    robot: Input


@dataclass(frozen=True)
class Architecture:
    inputs: tuple[Input, ...]
    """The vectors and discrete observations."""
    differences: tuple[tuple[int, int], ...]
    """Pairs of positions in `inputs`, whose difference the network sees as well."""
    history: int
    """Steps of `inputs` seen at once, the latest last. Of a camera, only the latest is."""
    chunk: int
    """Actions predicted at once."""
    execute: int
    """Actions taken from each chunk before predicting again."""
    width: int
    depth: int
    head: str
    components: int
    """In the mixture head."""
    classes: tuple[tuple[float, ...], ...]
    """For each component of the action, the sorted values it can take; none if it is continuous."""
    trunk: Trunk = "plain"
    cameras: tuple[str, ...] = ()
    encoder: str = "small"
    image_size: int = IMAGE_SIZE
    """Pictures are shrunk by a whole factor until no side is longer."""
    angles: tuple[Input, ...] = ()
    """Single columns of `inputs` that wrap around."""
    quaternions: tuple[Input, ...] = ()
    bearings: tuple[Bearing, ...] = ()
    action_angles: tuple[int, ...] = ()
    action_quaternions: tuple[int, ...] = ()
    """The first component of each."""
    anchors: tuple[Anchor, ...] = ()
    """Components that are predicted as offsets from where the robot is."""
    blend: int = 0
    """Steps over which a new chunk takes over from what is left of the one before."""

    def __post_init__(self) -> None:
        for name, limit in LIMITS.items():
            require_between(name, getattr(self, name), 1, limit)
        if self.execute > self.chunk:
            raise InputError(
                f"execute is {self.execute}, but a chunk has only {self.chunk} actions. Lower "
                "--execute, or raise --chunk."
            )
        if not 0 <= self.blend <= (most := min(self.execute, self.chunk - self.execute)):
            raise InputError(
                f"blend is {self.blend}, but chunks of {self.chunk} with {self.execute} executed "
                f"overlap for {most} steps. Lower --blend, or raise --chunk."
            )

    @property
    def continuous_columns(self) -> list[int]:
        return [column for column, values in enumerate(self.classes) if not values]

    @property
    def class_columns(self) -> list[int]:
        return [column for column, values in enumerate(self.classes) if values]

    @property
    def rotation_columns(self) -> list[int]:
        quaternions = (first + place for first in self.action_quaternions for place in range(4))
        return [*self.action_angles, *quaternions]
