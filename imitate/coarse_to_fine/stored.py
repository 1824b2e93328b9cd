"""Routines in policy files: the kind "coarse-to-fine"."""

from dataclasses import astuple, dataclass, fields
from pathlib import Path as FilePath

import numpy as np
import torch

from imitate.coarse_to_fine.acting import Routine
from imitate.coarse_to_fine.arm import (
    CAMERA,
    LEAST_LAG,
    MOST_DELAY,
    MOST_LAG,
    Arm,
    Path,
    require_camera,
)
from imitate.coarse_to_fine.networks import Eyes
from imitate.coarse_to_fine.scripts import ScriptActor
from imitate.coarse_to_fine.sight import Sight
from imitate.coarse_to_fine.skill import Skill
from imitate.core import schema
from imitate.core.errors import InputError, require_between
from imitate.core.spec import Arrays, Spec
from imitate.policy.file import Header, Origin, write_policy
from imitate.policy.policy import ActorMaker

KIND = "coarse-to-fine"


@dataclass(frozen=True)
class Settings:
    lag: tuple[float, float]
    lookout: float
    sights: list[Sight]
    """One for each stage. Its tensors' names begin with its index."""
    delay: int = 0
    remote: bool = False

    def __post_init__(self) -> None:
        require_between("lookout", self.lookout, 0, 2)
        require_between("delay", self.delay, 0, MOST_DELAY)
        for lag, least, most in zip(self.lag, LEAST_LAG, MOST_LAG, strict=True):
            require_between("lag", lag, least, most)


def save(path: FilePath, routine: Routine, origin: Origin) -> None:
    tensors: Arrays = {}
    for index, skill in enumerate(routine.skills):
        weights = {name: tensor.numpy() for name, tensor in skill.eyes.state_dict().items()}
        own = {"visible": skill.visible, **vars(skill.path), **weights}
        tensors |= {f"{index}.{name}": np.ascontiguousarray(array) for name, array in own.items()}
    sights = [skill.sight for skill in routine.skills]
    arm = routine.arm
    settings = Settings(arm.lag, routine.lookout, sights, arm.delay, arm.remote)
    write_policy(path, Header(KIND, routine.arm.spec, schema.plain(settings), origin), tensors)


def restore(header: Header, tensors: Arrays) -> ActorMaker:
    routine = restore_routine(header, tensors)

    def make_actor(size: int, *, sample: bool, batched: bool) -> ScriptActor:
        actor = routine.actor()
        actor.logs_refusals = not batched
        return actor

    return make_actor


def restore_routine(header: Header, tensors: Arrays) -> Routine:
    settings = schema.parse(Settings, header.settings, "its settings")
    require_camera(header.spec)
    arm = Arm(header.spec, settings.lag, settings.delay, remote=settings.remote)
    try:
        skills = [_skill(arm.spec, tensors, *each) for each in enumerate(settings.sights)]
    except (RuntimeError, LookupError, ValueError, TypeError):
        skills = []
    if not skills:
        raise InputError("its weights and settings disagree. Copy it again, or run one-shot anew.")
    return Routine(arm, skills, settings.lookout)


def _skill(spec: Spec, tensors: Arrays, index: int, sight: Sight) -> Skill:
    path = Path(*(tensors[f"{index}.{field.name}"] for field in fields(Path)))
    visible, steps = tensors[f"{index}.visible"].astype(bool), max(len(path), 1)
    shapes = [visible.shape, *(column.shape for column in vars(path).values())]
    image, grips = spec.observations[CAMERA].shape[:2], spec.action.size - 6
    if shapes != [image, (steps, 4, 4), (steps, grips), (steps,), (steps,)]:
        raise ValueError(shapes)
    turns, geometry = path.poses[:, :3, :3], np.hstack([sight.height, *astuple(sight.camera)])
    is_rigid = np.allclose(turns @ turns.mT, np.eye(3), atol=1e-4)
    if not (is_rigid and visible.any() and np.isfinite(geometry).all()):
        raise ValueError(sight)
    # Building a network draws random weights, which must not disturb the caller's stream.
    with torch.random.fork_rng(devices=[]):
        eyes = Eyes()
    eyes.load_state_dict(
        {key: torch.tensor(tensors[f"{index}.{key}"]) for key in eyes.state_dict()}
    )
    return Skill(sight, visible, eyes.eval(), path)
