"""What a user can set about behaviour cloning."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from imitate.core import seeds
from imitate.core.errors import require_between
from imitate.data.reading import Reading
from imitate.policy.architecture import LIMITS, Trunk

NO_ENCODER = "none"


@dataclass(frozen=True)
class TrainSettings(Reading):
    """Whatever is left as None is chosen from the data."""

    init: str | Path | None = None
    """A policy to continue from. Its architecture is the default, and what fits is kept."""
    obs: str | None = None
    """The observations to use, with commas between them and column slices if you like, as in
    img,state[0:2]. By default all but copies of the action; with cameras, only what is sensed."""
    mask: str | None = None
    """Train only on the episodes in this mask."""
    head: str | None = None
    """flow, mixture, gaussian, laplace, bins or softmax. By default softmax if the whole action is
    discrete, flow on a residual trunk, and otherwise mixture."""
    components: int | None = None
    """Components in the mixture head."""
    history: int | None = None
    """Steps that the policy sees at once. Of a camera it sees only the latest."""
    chunk: int | None = None
    """Actions that it predicts at once."""
    execute: int | None = None
    """Actions that it takes from each chunk before it looks again."""
    blend: int | None = None
    """Steps over which each chunk takes over from the one before."""
    relative: bool | None = None
    """Predict targets as offsets from where the robot is. By default, wherever an observation
    follows the action."""
    trunk: Trunk | None = None
    """By default residual for cameras, targets and large datasets, and otherwise plain."""
    width: int | None = None
    """Units in each hidden layer."""
    depth: int | None = None
    """Hidden layers."""
    encoder: str | None = None
    """For the cameras: small, which is the default, resnet18 or dinov2. With none, the cameras are
    left out."""
    weights: str | None = None
    """A folder or a name on the Hugging Face hub, in place of a pretrained encoder's usual one."""
    frozen: bool = False
    """Leave a pretrained encoder as it is, and encode each picture only once."""
    image_size: int | None = None
    """Pictures are shrunk by a whole factor until no side is longer than this. By default 128."""
    augmentation: float | None = None
    """How far pictures are shifted and tinted at random or, with no camera, vectors are moved and
    their history slowed. By default 1, or 0 for a frozen encoder or vectors on a plain trunk."""
    updates: int | None = None
    """Gradient steps."""
    minutes: float | None = None
    """Train for this long instead, or for at most this long if --updates is given too."""
    batch_size: int | None = None
    """Steps of demonstration in each update."""
    learning_rate: float | None = None
    """At its peak."""
    cooldown: int | None = None
    """Hold that peak until this many updates are left. At 0, it falls over the whole run."""
    weight_decay: float | None = None
    """Of the weight matrices, for each unit of learning rate."""
    averaging: float | None = None
    """Save a moving average of the weights that looks back over this fraction of the run. At 0,
    save the last weights."""
    clipping: float | None = None
    """Scale down any gradient that is longer than this. At 0, none."""
    sparsity: float | None = None
    """How hard training pushes the policy to ignore inputs that it can do without. By default 0.3
    on a plain trunk, and otherwise 0."""
    keep_echoes: bool | None = None
    """Keep velocities that say little but what the last action was. --sparsity 0 does so too."""
    held_out: float | None = None
    """The fraction of episodes that is not trained on, to measure the loss on."""
    robot_share: float | None = None
    """Where a robot's demonstrations are mixed with simulated ones, repeat them until they make
    about this fraction of every batch. By default 0.25. At 0, all steps count alike."""
    rollouts: int | None = None
    """After each tenth of the run, try the policy on this many episodes in the simulator, and save
    the weights that did best. By default 0: save the last ones."""
    task: str | None = None
    """The task that all the datasets show, for --rollouts and `imitate eval`. By default each
    shows the one that it names, and a policy of several tasks is told which to do."""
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
            "blend": (0, LIMITS["chunk"]),
            "augmentation": (0, 5),
            "updates": (1, 10**9),
            "minutes": (0.001, 10**5),
            "batch_size": (1, 2**16),
            "learning_rate": (1e-9, 10),
            "cooldown": (0, 10**9),
            "weight_decay": (0, 10),
            "averaging": (0, 1),
            "clipping": (0, 10**6),
            "rollouts": (0, 10**4),
            "sparsity": (0, 100),
            "held_out": (0, 0.9),
            "robot_share": (0, 0.95),
            "seed": (0, seeds.LARGEST),
        }
        for name, (low, high) in ranges.items():
            require_between(name, getattr(self, name), low, high)
