"""How a simulated robot differs from a perfect one."""

from dataclasses import dataclass

from imitate.core.errors import require_between
from imitate.core.seeds import LARGEST
from imitate.envs.cameras import DEFAULT_SIZE, LONGEST_SIDE, SHORTEST_SIDE, Size


@dataclass(frozen=True)
class Settings:
    """The options of `imitate sim-robot`, which documents them."""

    seed: int = 0
    delay: float = 0.0
    noise: float = 0.0
    dropouts: float = 0.0
    image_size: Size = DEFAULT_SIZE
    state_rate: float = 100.0
    camera_rate: float = 30.0
    twist_timeout: float | None = None
    protective_force: float = 500.0

    def __post_init__(self) -> None:
        require_between("seed", self.seed, 0, LARGEST)
        require_between("delay, in seconds,", self.delay, 0, 5)
        require_between("noise", self.noise, 0, 100)
        require_between("dropouts", self.dropouts, 0, 1)
        for side, pixels in zip(("height", "width"), self.image_size, strict=True):
            require_between(f"the image {side}", pixels, SHORTEST_SIDE, LONGEST_SIDE)
        require_between("the state rate", self.state_rate, 1, 100)
        require_between("the camera rate", self.camera_rate, 1, 100)
        require_between("the twist time-out, in seconds,", self.twist_timeout, 0.01, 60)
        require_between("the protective force, in newtons,", self.protective_force, 1, 100_000)
