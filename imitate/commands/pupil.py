"""The policy that DAgger starts from: its task, its network, and how to train another like it."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from imitate.commands.player import EXPERT, common_task, find_player
from imitate.core import schema
from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.core.spec import Spec, conflicts
from imitate.data.opening import open_dataset
from imitate.envs.cameras import rig_for
from imitate.envs.catalogue import find_task
from imitate.envs.task import Task
from imitate.learn.parent import Parent, read_parent
from imitate.learn.settings import TrainSettings
from imitate.learn.syllabus import Syllabus
from imitate.learn.task_conditioning import learned_as, learned_from
from imitate.policy.architecture import Architecture
from imitate.policy.condition import tasks_of
from imitate.policy.network import Network
from imitate.policy.stored import restore_network


@dataclass(frozen=True)
class Pupil:
    task: Task | None
    """None on a robot."""
    task_name: str | None
    told: str | None
    """What it knows that task as, if it learned several."""
    network: Network
    parent: Parent | None
    """Itself, if each round continues from its weights instead of starting afresh."""
    settings: TrainSettings
    syllabus: Syllabus
    learned: frozenset[str]
    """The fingerprints of what it has been trained on."""


def enrol(
    policy: str | Path,
    demos: Sequence[str | Path],
    corrections: Path,
    task: str | None,
    mask: str | None,
    by_expert: bool,
    on_robot: bool = False,
) -> Pupil:
    if policy == EXPERT:
        raise InputError(
            "the expert has nothing to learn. Give a policy that `imitate train` wrote."
        )
    player = find_player(policy)
    own = read_parent(policy, "dagger")
    header, tasks = own.header, tasks_of(own.header.spec)
    plain = None
    if not on_robot or (tasks and not task):
        plain = find_task(task) if task else common_task([player])
    name = plain.name if plain else task or header.origin.task
    told = learned_as(name or "", tasks, policy)
    # These hold more than the demonstrations could teach again in one round.
    continues = bool(own.architecture.cameras or header.origin.parent or tasks)
    trained = schema.parse(TrainSettings, header.origin.training, policy)
    datasets = [open_dataset(path, **trained.reading) for path in demos]
    if mask is None and any(trained.mask in dataset.masks for dataset in datasets):
        mask = trained.mask
    with ExitStack() as held:
        found = expert = None
        if plain:
            found = _filmed(plain, header.spec)
            env = held.enter_context(closing(found.make(1)))
            player.actor(found, env)  # Refuses a policy that does not fit.
            expert = found.make_expert(env, live=False) if by_expert else None
        syllabus = Syllabus(datasets, mask, trained, corrections, tasks)
        if forgotten := set(header.origin.learned).difference(
            syllabus.everything()[0].fingerprints()
        ):
            sources = ", ".join(source.name for source in header.origin.datasets)
            fate = "may forget" if continues else "will not know"
            log.warning(
                f"{policy} learned from {sources}. {len(forgotten):,} of those episodes are not in "
                f"--demos, and the new policy {fate} them."
            )
        shown = (dataset for dataset in datasets if learned_from(dataset, tasks, policy) == told)
        if expert and not any(conflicts(env.spec, dataset.spec) for dataset in shown):
            syllabus.relabel(expert, told)
    network, parent = restore_network(header, own.tensors), own if continues else None
    settings = _for_more_data(trained, own.architecture)
    learned = frozenset(header.origin.learned)
    return Pupil(found, name, told, network, parent, settings, syllabus, learned)


def _filmed(task: Task, spec: Spec) -> Task:
    """The corrections are learned from, so they must hold the pictures that the policy reads."""
    return replace(task, make=lambda size: rig_for(task.make(size), spec).filming())


def _for_more_data(trained: TrainSettings, shape: Architecture) -> TrainSettings:
    """The network stays of the same kind, but how to optimise it is chosen afresh."""
    if trained.head == "softmax":  # The teacher's actions may turn out to be continuous.
        trained = replace(trained, head=None)
    # The settings of a version 1 policy leave these open, and the defaults might choose otherwise.
    trained = replace(trained, trunk=shape.trunk, blend=shape.blend)
    trained = replace(trained, relative=None if shape.anchors else False, task=None, weights=None)
    return replace(trained, minutes=None, batch_size=None, learning_rate=None, held_out=0.0)
