"""What a user can say about a dataset that its files do not."""

from dataclasses import dataclass

from imitate.core.errors import require_between


@dataclass(frozen=True)
class Reading:
    actions: str | None = None
    """The array, columns or topic that holds the actions, with commas between several. next:NAME
    takes NAME's value at the following step, as in next:joint_positions."""
    topics: str | None = None
    """The topics to read from a ROS bag, with commas between them."""
    rate: float | None = None
    """Steps a second: what a ROS bag is resampled to, or the rate of a file that states none."""
    episode_steps: int | None = None
    """The time limit at which to end episodes, in a D4RL, .npz or CSV file that marks none."""
    skip_bad: bool = False
    """Leave out episodes that are damaged, naming each, instead of stopping."""

    def __post_init__(self) -> None:
        require_between("rate", self.rate, 0.01, 10_000)
        require_between("episode-steps", self.episode_steps, 1, 10**9)
