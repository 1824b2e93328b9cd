"""The steps to learn from, read out of datasets and laid end to end."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from imitate.core.errors import InputError
from imitate.core.progress import progress_bar
from imitate.core.spec import Array, Arrays, Spec, conflicts
from imitate.data.checks import require_finite
from imitate.data.dataset import Dataset
from imitate.policy.file import Source
from imitate.policy.inputs import Input, choose_inputs


@dataclass(frozen=True)
class Demonstrations:
    """Arrays are float32 and flattened, with one row for each action."""

    spec: Spec
    """Narrowed to the observations in `inputs`."""
    inputs: tuple[Input, ...]
    observations: Arrays
    actions: Array
    lengths: Array
    """Of each episode."""
    sources: tuple[Source, ...] = ()
    task: str | None = None
    """The one task that the datasets name, if they agree."""

    def windows(self, offsets: range) -> Array:
        """For each row, the rows at these offsets from it, held at the ends of its episode."""
        ends = np.cumsum(self.lengths)
        first, last = np.repeat([ends - self.lengths, ends - 1], self.lengths, axis=1)[..., None]
        return np.clip(np.arange(len(self.actions))[:, None] + offsets, first, last)


def read_demonstrations(
    datasets: Sequence[Dataset], mask: str | None, obs: str | None
) -> Demonstrations:
    whole = datasets[0].spec
    inputs = choose_inputs(whole, obs)
    spec = replace(whole, observations={i.name: whole.observations[i.name] for i in inputs})
    for other in datasets[1:]:
        if found := conflicts(spec, other.spec):
            raise InputError(
                f"{other.path} does not match {datasets[0].path}: {found[0]}. Train on them "
                "separately, or choose what they share with --obs."
            )
    episodes: list[tuple[Arrays, Array]] = []
    sources = []
    for dataset in datasets:
        read = _read(dataset, mask, inputs)
        digest = hashlib.sha256()
        for observations, actions in read:
            for values in (*observations.values(), actions):
                digest.update(values.tobytes())
        sources.append(Source(dataset.path.absolute().name, len(read), digest.hexdigest()))
        episodes += read
    tasks = {dataset.task for dataset in datasets} - {None}
    return Demonstrations(
        spec,
        inputs,
        {name: np.concatenate([seen[name] for seen, _ in episodes]) for name in spec.observations},
        np.concatenate([actions for _, actions in episodes]),
        np.array([len(actions) for _, actions in episodes]),
        tuple(sources),
        tasks.pop() if len(tasks) == 1 else None,
    )


def _read(
    dataset: Dataset, mask: str | None, inputs: Sequence[Input]
) -> list[tuple[Arrays, Array]]:
    ids, episodes = dataset.ids(mask), []
    names = dict.fromkeys(chosen.name for chosen in inputs)
    with progress_bar("reading", len(ids), "episodes") as bar:
        for episode_id in ids:
            episode = dataset.read(episode_id)
            if steps := len(episode):
                seen = {
                    name: episode.observations[name][:steps].reshape(steps, -1) for name in names
                }
                actions = episode.actions.reshape(steps, -1)
                used = {i.text(dataset.spec): seen[i.name][:, i.columns] for i in inputs}
                require_finite(dataset, episode_id, {**used, "actions": actions})
                seen = {name: values.astype(np.float32) for name, values in seen.items()}
                episodes.append((seen, actions.astype(np.float32)))
            bar.update()
    if not episodes:
        chosen = f"the mask '{mask}' of {dataset.path}" if mask else dataset.path
        raise InputError(f"{chosen} has no steps to learn from. Choose other episodes.")
    return episodes
