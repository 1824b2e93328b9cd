"""What makes an episode or a mask unusable. `inspection` finds what only makes it poor."""

from collections.abc import Iterator

import numpy as np

from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.spec import Arrays, Spec
from imitate.data.dataset import Dataset
from imitate.data.motion import vector_names

LARGEST_VALUE = 1e18
"""Beyond this, squares overflow the 32-bit numbers that networks use."""


def unusable_values(arrays: Arrays) -> Iterator[tuple[str, str, int]]:
    """For each array with a value that no network can take: its name, the value and the step."""
    for name, values in arrays.items():
        if (
            values.dtype.kind == "f"
            and (bad := ~(np.abs(values, dtype=float) < LARGEST_VALUE)).any()
        ):
            where = tuple(np.argwhere(bad)[0])
            yield name, "NaN" if np.isnan(values[where]) else f"{values[where]:g}", int(where[0])


def require_finite(dataset: Dataset, episode_id: str, arrays: Arrays) -> None:
    for name, value, step in unusable_values(arrays):
        raise InputError(
            f"{dataset.path}: '{name}' is {value} in episode {episode_id} at step {step}. "
            "Repair or remove that episode, or leave it out with --skip-bad."
        )


def numbers_in(episode: Episode, spec: Spec) -> Arrays:
    """The actions, the rewards and all observations but images."""
    arrays = {name: episode.observations[name][:] for name in vector_names(spec)}
    arrays["actions"] = episode.actions
    return arrays if episode.rewards is None else arrays | {"rewards": episode.rewards}


def episode_problem(dataset: Dataset, episode_id: str) -> str | None:
    """The first thing that makes an episode unusable. Images are left unread."""
    try:
        episode = dataset.read(episode_id)
        require_finite(dataset, episode_id, numbers_in(episode, dataset.spec))
    except InputError as error:
        return str(error)
    return None if len(episode) else f"{dataset.path}: episode {episode_id} has no steps."


def mask_problems(dataset: Dataset) -> Iterator[str]:
    for mask in dataset.masks:
        try:
            dataset.ids(mask)
        except InputError as error:
            yield str(error)
