"""From datasets to Demonstrations: which episodes, which steps and which columns."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.progress import counted, log, progress_bar
from imitate.core.spec import Array, Arrays, Spec, conflicts
from imitate.data.checks import require_finite
from imitate.data.copies import copied_columns
from imitate.data.dataset import Dataset
from imitate.data.opening import require_trainable
from imitate.data.table import concatenate_on_disk
from imitate.learn.demonstrations import Demonstrations, true_spans
from imitate.learn.mixing import from_robot, matched, sensed_by_robots
from imitate.learn.settings import NO_ENCODER, TrainSettings
from imitate.policy.architecture import IMAGE_SIZE
from imitate.policy.file import Source
from imitate.policy.inputs import Input, choose_inputs

ACTIONS = "/actions"
"""No observation's name begins with a slash."""
PIXELS_AT_ONCE = 2**25


def select(datasets: Sequence[Dataset], mask: str | None) -> list[tuple[Dataset, str | None]]:
    """Each dataset with the mask to apply to it: those that have no such mask are used whole."""
    for first, second in itertools.combinations(datasets, 2):
        if first.path.samefile(second.path):
            raise InputError(f"{second.path} is given twice. Give each dataset once.")
    lacking = [dataset for dataset in datasets if mask and mask not in dataset.masks]
    if len(lacking) == len(datasets):
        datasets[0].ids(mask)  # Suggests the nearest.
    for dataset in lacking:
        log.info(f"using all of {dataset.path}, which has no mask '{mask}'")
    return [(dataset, mask if mask in dataset.masks else None) for dataset in datasets]


def gather(
    selections: Sequence[tuple[Dataset, str | None]],
    settings: TrainSettings,
    offered: Spec | None = None,
) -> Demonstrations:
    """Read (dataset, mask) pairs, using the observations that the settings choose.

    They choose among those `offered`, which by default are the first dataset's. Where a robot's are
    mixed with simulated ones, the first of those says what the numbers mean.
    """
    datasets, masks = zip(*selections, strict=True)
    for dataset in datasets:
        require_trainable(dataset)
    robots = from_robot(datasets)
    first = datasets[robots.index(False)]
    offered = offered or first.spec
    if any(robots) and settings.obs is None:
        offered = sensed_by_robots(offered, list(itertools.compress(datasets, robots)))
    selections = list(zip(matched(datasets, robots), masks, strict=True))
    cameras = (settings.encoder or "").lower() != NO_ENCODER
    inputs = choose_inputs(offered, settings.obs, cameras=cameras)
    data = read_steps(selections, inputs, settings.image_size or IMAGE_SIZE, first)
    data = replace(data, from_robot=tuple(robots))
    return _without_copies(data) if settings.obs is None else data


def read_steps(
    selections: Sequence[tuple[Dataset, str | None]],
    inputs: tuple[Input, ...],
    image_size: int = IMAGE_SIZE,
    reference: Dataset | None = None,
) -> Demonstrations:
    """All must match the `reference` among them, which by default is the first."""
    first = reference or selections[0][0]
    spec = _narrowed(first.spec, [chosen.name for chosen in inputs])
    for other, _ in selections:
        if found := conflicts(spec, other.spec):
            raise InputError(
                f"{other.path} does not match {first.path}: {found[0]}. Train on them separately, "
                "or choose what they share with --obs."
            )
    ids: list[str] = []
    lengths, episodes, sources = [], [], []

    def runs() -> Iterator[Arrays]:
        for dataset, mask in selections:
            digest, earlier = hashlib.sha256(), len(ids)
            for episode_id, run in _runs(dataset, usable_ids(dataset, mask), inputs, image_size):
                if len(ids) == earlier or ids[-1] != episode_id:
                    ids.append(episode_id)
                lengths.append(len(run[ACTIONS]))
                episodes.append(len(ids) - 1)
                for values in run.values():
                    digest.update(values.data)
                yield run
            name = dataset.path.absolute().name
            sources.append(Source(name, len(ids) - earlier, digest.hexdigest()))

    columns = concatenate_on_disk(runs())
    if not lengths:
        dataset, mask = selections[0]
        chosen = f"the mask '{mask}' of {dataset.path}" if mask else dataset.path
        raise InputError(f"{chosen} has no steps to learn from. Choose other episodes.")
    actions = columns.pop(ACTIONS)
    pictures = {n: columns.pop(n) for n, f in spec.observations.items() if f.kind == "image"}
    vectors = tuple(chosen for chosen in inputs if chosen.name not in pictures)
    provenance = np.array(lengths), np.array(episodes), tuple(ids), tuple(sources)
    return Demonstrations(spec, vectors, columns, actions, *provenance, pictures=pictures)


def _narrowed(spec: Spec, names: Sequence[str]) -> Spec:
    return replace(spec, observations={name: spec.observations[name] for name in names})


def usable_ids(dataset: Dataset, mask: str | None) -> list[str]:
    """Without a mask, which is the user's own choice: all but unfinished and bad episodes."""
    if mask is not None:
        return dataset.ids(mask)
    unwanted = {
        "that were never finished": {entry.id for entry in dataset.entries if entry.partial},
        "marked as bad": {name for name, mark in dataset.marks.items() if mark == "bad"},
    }
    ids = dataset.ids()
    for reason, names in unwanted.items():
        before, ids = len(ids), [name for name in ids if name not in names]
        if len(ids) < before:
            log.info(
                f"left out   {counted(before - len(ids), 'episode')} of {dataset.path} {reason}"
            )
    return ids


def _runs(
    dataset: Dataset, ids: list[str], inputs: Sequence[Input], image_size: int
) -> Iterator[tuple[str, Arrays]]:
    with progress_bar("reading", len(ids), "episodes") as bar:
        for episode_id in ids:
            episode = dataset.read(episode_id)
            actions, taught = episode.teaching()
            if taught.any():
                steps = _vectors(dataset, episode_id, episode, actions, inputs)
                steps |= _pictures(dataset.spec, episode, inputs, image_size)
                for start, stop in true_spans(taught):
                    yield episode_id, {name: rows[start:stop] for name, rows in steps.items()}
            bar.update()


def _vectors(
    dataset: Dataset, episode_id: str, episode: Episode, actions: Array, inputs: Sequence[Input]
) -> Arrays:
    """An episode's arrays as `Demonstrations` holds them."""
    columns = {ACTIONS: actions.reshape(len(episode), -1)}
    used = {"actions": columns[ACTIONS]}
    for chosen in inputs:
        if dataset.spec.observations[chosen.name].kind != "image":
            rows = episode.observations[chosen.name][: len(episode)]
            columns[chosen.name] = rows.reshape(len(episode), -1)
            used[chosen.text(dataset.spec)] = columns[chosen.name][:, chosen.columns]
    require_finite(dataset, episode_id, used)
    return {name: rows.astype(np.float32, order="C") for name, rows in columns.items()}


def _pictures(spec: Spec, episode: Episode, inputs: Sequence[Input], image_size: int) -> Arrays:
    """Shrunk as they are read, so that the working copy is no larger than training needs."""
    cameras = [chosen.name for chosen in inputs if spec.observations[chosen.name].kind == "image"]
    if not cameras:
        return {}
    import torch

    from imitate.policy.pictures import shrunk, shrunk_shape

    def read(name: str) -> Iterator[Array]:
        shrunk_shape(name, spec.observations[name], image_size)
        at_once = max(1, PIXELS_AT_ONCE // spec.observations[name].size)
        for first in range(0, len(episode), at_once):
            frames = episode.observations[name][first : min(first + at_once, len(episode))]
            yield shrunk(
                torch.from_numpy(np.require(frames, requirements=["C", "W"])), image_size
            ).numpy()

    return {name: np.ascontiguousarray(np.concatenate(list(read(name)))) for name in cameras}


def _without_copies(data: Demonstrations) -> Demonstrations:
    """A policy would learn to read its answer there, and there is none to read when it acts."""
    sample = data.sample()
    kept: list[Input] = []
    dropped: list[Input] = []
    for name, values in sample.observations.items():
        is_copy = np.isin(np.arange(values.shape[1]), copied_columns(values, sample.actions))
        edges = [0, *(1 + np.flatnonzero(np.diff(is_copy))).tolist(), len(is_copy)]
        for start, stop in itertools.pairwise(edges):
            (dropped if is_copy[start] else kept).append(Input(name, start, stop))
    if not dropped or not (kept or data.pictures):
        return data
    names = ", ".join(chosen.text(data.spec) for chosen in dropped)
    log.info(f"left out   {names}: a copy of the action (naming it in --obs keeps it)")
    observations = {chosen.name: data.observations[chosen.name] for chosen in kept}
    spec = _narrowed(data.spec, [*observations, *data.pictures])
    return replace(data, spec=spec, inputs=tuple(kept), observations=observations)
