"""What one `imitate finetune` starts from: the policy, its task and the demonstrations."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from imitate.commands.player import EXPERT, Player, common_task, find_player
from imitate.core import schema
from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.files import reading
from imitate.core.progress import counted, log
from imitate.core.spec import Array, Spec, conflicts
from imitate.data.dataset import Dataset
from imitate.data.framing import framed_like
from imitate.data.opening import open_dataset, require_trainable
from imitate.data.reading import Reading
from imitate.envs.catalogue import find_task
from imitate.envs.task import Task
from imitate.learn.gathering import read_steps, select, usable_ids
from imitate.learn.task_conditioning import learned_as, learned_from
from imitate.policy.architecture import Architecture
from imitate.policy.condition import CONDITION, without_condition
from imitate.policy.corrected_file import MOST_LAYERS, Stack, unstack
from imitate.policy.file import Ancestor, Source, read_policy
from imitate.policy.inputs import Input
from imitate.policy.policy import Policy

MOST_STEPS, MOST_STEPS_WITH_CAMERAS = 20_000, 4_000
"""Of the demonstrations, all of which are replayed before learning begins."""


@dataclass(frozen=True)
class Trainee:
    path: Path
    ancestor: Ancestor
    policy: Policy
    stack: Stack
    task: Task
    told: str | None
    """What it knows that task as, if it learned several."""

    @property
    def player(self) -> Player:
        return Player(str(self.path), self.policy)

    @property
    def has_cameras(self) -> bool:
        return any(feature.kind == "image" for feature in self.policy.spec.observations.values())

    def architecture(self) -> Architecture:
        """For a correction that reads the vectors which the policy does, and no column more."""
        base = self.stack.base
        if base.kind != "network":
            return _reading_all(without_condition(base.spec))
        own = schema.parse(Architecture, base.settings, self.path)
        return replace(
            _reading([chosen for chosen in own.inputs if chosen.name != CONDITION]),
            differences=own.differences,
            angles=own.angles,
            quaternions=own.quaternions,
            bearings=own.bearings,
            action_angles=own.action_angles,
            action_quaternions=own.action_quaternions,
        )

    def extremes(self) -> list[Array]:
        """Actions that enclose all that a network and its corrections can propose."""
        stack = self.stack
        corrections = [layer.correction for layer in stack.layers if layer.task == self.told]
        ends = [end.numpy() for own in corrections for end in (own.low, own.high)]
        if stack.base.kind == "network":
            shape = schema.parse(Architecture, stack.base.settings, self.path)
            for name, pick in ("low", min), ("high", max):
                end = np.array([pick(own, default=0) for own in shape.classes], np.float32)
                end[shape.continuous_columns] = stack.tensors[f"codec.{name}"]
                ends.append(end)
        return ends


@dataclass(frozen=True)
class Material:
    episodes: list[Episode]
    sources: tuple[Source, ...]
    fingerprints: list[str]


def find_trainee(name: str | Path, task: str | None) -> Trainee:
    if name == EXPERT:
        raise InputError("the expert cannot learn. Give a policy that `imitate train` wrote.")
    player, path = find_player(name), Path(name)
    assert player.policy
    found = find_task(task) if task else common_task([player])
    told, stack = learned_as(found.name, player.policy.tasks, path), unstack(*read_policy(path))
    if sum(layer.task == told for layer in stack.layers) >= MOST_LAYERS:
        raise InputError(
            f"{path} has been fine-tuned {MOST_LAYERS} times, and each slows it. Fine-tune an "
            "earlier policy for more --minutes, or `imitate record` this one and train on that."
        )
    return Trainee(path, Ancestor(path.name, digest(path)), player.policy, stack, found, told)


def digest(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_material(
    trainee: Trainee, paths: Sequence[str | Path], mask: str | None, most_steps: int | None
) -> Material:
    """The episodes that `train` would use, or as many as there is room for, from every dataset."""
    trained = trainee.policy.origin.training
    options = {key.name: trained[key.name] for key in fields(Reading) if key.name in trained}
    datasets = [open_dataset(path, **options) for path in paths]
    if mask is None and any(trained.get("mask") in dataset.masks for dataset in datasets):
        mask = trained["mask"]
    offered = [
        (own, _ids(own, chosen)) for own, chosen in select(_showing(trainee, datasets), mask)
    ]
    room = MOST_STEPS_WITH_CAMERAS if trainee.has_cameras else MOST_STEPS
    room, used = min(room, most_steps or room), {}
    # The smallest first, so that the room which it does not need goes to the others.
    for place, (dataset, steps) in enumerate(sorted(offered, key=lambda o: sum(o[1].values()))):
        used[dataset.path] = _within(steps, room // (len(offered) - place))
        room -= sum(steps[name] for name in used[dataset.path])
    episodes: list[Episode] = []
    sources: list[Source] = []
    fingerprints: list[str] = []
    for dataset, _ in offered:
        ids, inputs = used[dataset.path], trainee.architecture().inputs
        data = read_steps([(replace(dataset, masks={"used": ids}), "used")], inputs)
        episodes += map(dataset.read, data.episode_ids)
        sources += data.sources
        fingerprints += data.fingerprints()
    total = sum(len(steps) for _, steps in offered)
    share = f" of {total:,}" * (len(episodes) < total)
    steps_used = counted(sum(map(len, episodes)), "step")
    log.info(f"data       {counted(len(episodes), 'episode')}{share}, {steps_used}")
    return Material(episodes, tuple(sources), fingerprints)


def _showing(trainee: Trainee, datasets: list[Dataset]) -> list[Dataset]:
    """Those of the task in hand, if the policy knows several."""
    tasks, path, kept = trainee.policy.tasks, trainee.path, []
    for dataset in datasets:
        require_trainable(dataset)
        if dataset.task and learned_from(dataset, tasks, path) != trainee.told:
            log.info(f"left out   {dataset.path}, which shows another task")
            continue
        framed = framed_like(dataset, trainee.policy.spec.observations)
        if found := conflicts(trainee.policy.spec, framed.spec):
            raise InputError(
                f"{path} does not fit {dataset.path}, where {'; '.join(found[:3])}. Give --demos "
                "a dataset like the one that it learned from."
            )
        kept.append(framed)
    if not kept:
        raise InputError(f"there are no demonstrations of {trainee.task.name}. Give --demos some.")
    return kept


def _ids(dataset: Dataset, mask: str | None) -> dict[str, int]:
    """With the steps of each."""
    steps = {entry.id: entry.steps for entry in dataset.entries}
    if not (ids := usable_ids(dataset, mask)):
        raise InputError(f"{dataset.path} has no episodes to learn from. Choose others.")
    return {name: steps[name] for name in ids}


def _within(steps: dict[str, int], room: int) -> list[str]:
    """At least one episode, drawn from the whole of the recording."""
    ids, order = list(steps), np.random.default_rng(0).permutation(len(steps))
    fitting = (np.array(list(steps.values()))[order].cumsum() <= room).sum()
    return [ids[place] for place in np.sort(order[: max(1, fitting)])]


def _reading(inputs: Sequence[Input]) -> Architecture:
    ones = dict.fromkeys(("history", "chunk", "execute", "width", "depth", "components"), 1)
    return Architecture(tuple(inputs), (), head="none", classes=(), **ones)  # type: ignore[arg-type]


def _reading_all(spec: Spec) -> Architecture:
    vectors = {n: f for n, f in spec.observations.items() if f.kind != "image" and f.size}
    return replace(
        _reading([Input(name, 0, feature.size) for name, feature in vectors.items()]),
        angles=tuple(Input(n, a, a + 1) for n, f in vectors.items() for a in f.angles or ()),
        quaternions=tuple(
            Input(n, q.start, q.start + 4) for n, f in vectors.items() for q in f.quaternions or ()
        ),
        action_angles=spec.action.angles or (),
        action_quaternions=tuple(own.start for own in spec.action.quaternions or ()),
    )
