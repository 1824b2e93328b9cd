"""What a user can set about behaviour cloning."""

from dataclasses import dataclass, fields
from typing import Any

from imitate.core import seeds
from imitate.core.errors import require_between
from imitate.data.reading import Reading
from imitate.policy.architecture import LIMITS


@dataclass(frozen=True)
class TrainSettings(Reading):
    """Whatever is left as None is chosen from the data."""

    obs: str | None = None
    """The observations to use, with commas between them and column slices if you like, as in
    goal,state[0:2]. By default all but images and copies of the action."""
    mask: str | None = None
    """Train only on the episodes in this mask."""
    head: str | None = None
    """softmax, gaussian, laplace or mixture. By default softmax if the whole action is discrete,
    and otherwise mixture."""
    components: int | None = None
    """Components in the mixture head."""
    history: int | None = None
    """Observations that the policy sees at once."""
    chunk: int | None = None
    """Actions that it predicts at once."""
    execute: int | None = None
    """Actions that it takes from each chunk before it looks again."""
    width: int | None = None
    """Units in each hidden layer."""
    depth: int | None = None
    """Hidden layers."""
    updates: int | None = None
    """Gradient steps."""
    minutes: float | None = None
    """Train for this long instead, or for at most this long if --updates is given too."""
    batch_size: int | None = None
    """Steps of demonstration in each update."""
    learning_rate: float | None = None
    """AdamW's rate at its peak."""
    weight_decay: float | None = None
    """AdamW's decay of the weight matrices."""
    averaging: float | None = None
    """Save a moving average of the weights that looks back over this fraction of the run. At 0,
    save the last weights."""
    clipping: float | None = None
    """Scale down any gradient that is longer than this. At 0, none."""
    sparsity: float | None = None
    """How hard training pushes the policy to ignore inputs that it can do without. At 0 it keeps
    every one, even those that echo the last action."""
    held_out: float | None = None
    """The fraction of episodes that is not trained on, to measure the loss on."""
    rollouts: int | None = None
    """After each tenth of the run, try the policy on this many episodes in the simulator, and save
    the weights that did best. By default 0: save the last ones."""
    task: str | None = None
    """The task for --rollouts and for `imitate eval`, if not the one that the datasets name."""
    seed: int | None = None
    """Decides the first weights, the batches and the held-out episodes. By default 0."""
    device: str | None = None
    """cpu, cuda, cuda:N or mps. By default the first of CUDA, MPS and the CPU that exists."""
    eager: bool = False
    """On CUDA, train in float32 and without a CUDA graph: slower, but it suits any head."""

    @property
    def reading(self) -> dict[str, Any]:
        """The keywords for `open_dataset`."""
        return {field.name: getattr(self, field.name) for field in fields(Reading)}

    def __post_init__(self) -> None:
        super().__post_init__()
        ranges: dict[str, tuple[float, float]] = {
            **{name: (1, limit) for name, limit in LIMITS.items()},
            "updates": (1, 10**9),
            "minutes": (0.001, 10**5),
            "batch_size": (1, 2**16),
            "learning_rate": (1e-9, 10),
            "weight_decay": (0, 10),
            "averaging": (0, 1),
            "clipping": (0, 10**6),
            "rollouts": (0, 10**4),
            "sparsity": (0, 100),
            "held_out": (0, 0.9),
            "seed": (0, seeds.LARGEST),
        }
        for name, (low, high) in ranges.items():
            require_between(name, getattr(self, name), low, high)
