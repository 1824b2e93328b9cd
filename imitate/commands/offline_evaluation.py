"""`imitate eval --dataset`: judging policies where there is no simulator to run them in."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from imitate.commands import held_out
from imitate.commands.load_policy import load_policy
from imitate.commands.predictions import Comparison, compare, errors, predict, typical
from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.progress import log, progress_bar
from imitate.core.spec import Array, Feature, conflicts
from imitate.data.checks import require_finite
from imitate.data.dataset import Dataset
from imitate.data.framing import framed_like
from imitate.data.opening import open_dataset, require_trainable
from imitate.learn.task_conditioning import learned_from
from imitate.policy.policy import Policy

WORLDS_WITH_IMAGES = 8
"""Each holds a batch of decoded frames."""


@dataclass(frozen=True)
class Trial:
    """Policies, and the episodes of a dataset that none of them learned from."""

    policies: list[Policy]
    told: list[str | None]
    """The task, for each policy that learned several."""
    dataset: Dataset
    ids: list[str]
    is_training_set: bool


def prepare(names: list[str], path: Path, reading: dict[str, Any], task: str | None) -> Trial:
    policies = [load_policy(name) for name in names]
    if task and not any(policy.tasks for policy in policies):
        raise InputError("--dataset runs no task. Leave out --task, or --dataset.")
    dataset = open_dataset(path, **held_out.common_reading(policies, reading))
    dataset = replace(dataset, task=task or dataset.task)
    told = [learned_from(dataset, p.tasks, name) for name, p in zip(names, policies, strict=True)]
    require_trainable(dataset)
    framed = framed_like(dataset, {n: f for p in policies for n, f in p.spec.observations.items()})
    ids, is_training_set = dataset.ids(), False
    for name, policy in zip(names, policies, strict=True):
        if found := conflicts(policy.spec, framed.spec):
            raise InputError(
                f"{name} does not fit {path}, where {'; '.join(found[:3])}. Give a dataset like "
                "the one that it learned from."
            )
        unseen, has_seen_some = held_out.unseen_ids(dataset, policy)
        ids, is_training_set = (
            list(filter(set(unseen).__contains__, ids)),
            is_training_set or has_seen_some,
        )
        if not has_seen_some and (sources := ", ".join(s.name for s in policy.origin.datasets)):
            log.info(
                f"{path} counts as new to {name}: untrue if trimmed or resampled from {sources}"
            )
    if not ids and is_training_set:
        who = names[0] if len(names) == 1 else "all the policies"
        raise InputError(
            f"no episode of {path} was held out from {who}. Train with --held-out 0.1, "
            "and one --seed for all, or give other episodes."
        )
    return Trial(policies, told, framed, ids, is_training_set)


def run(
    trial: Trial, ids: list[str], *, seed: int, sample: bool, worlds: int
) -> tuple[list[Comparison], list[float]]:
    """A comparison for each episode that has steps, and the seconds that each policy took."""
    used = {name: f for p in trial.policies for name, f in p.spec.observations.items()}
    if any(feature.kind == "image" for feature in used.values()):
        worlds = min(worlds, WORLDS_WITH_IMAGES)
    seeds = np.random.SeedSequence(seed).generate_state(len(ids)).tolist()
    seed_of = dict(zip(ids, seeds, strict=True))
    comparisons, seconds = [], [0.0] * len(trial.policies)
    with progress_bar("predicting", len(ids), "episodes") as bar:
        for first in range(0, len(ids), worlds):
            read = {name: _read(trial.dataset, name) for name in ids[first : first + worlds]}
            group = {name: episode for name, episode in read.items() if len(episode)}
            episodes, own_seeds, predicted = list(group.values()), [seed_of[i] for i in group], []
            for place, policy in enumerate(trial.policies if group else ()):
                began = time.perf_counter()
                actor = policy.actor(len(group), sample=sample, task=trial.told[place])
                predicted.append(
                    predict(actor, list(policy.spec.observations), episodes, own_seeds)
                )
                seconds[place] += time.perf_counter() - began
            for row, (name, episode) in enumerate(group.items()):
                comparisons.append(compare(name, episode, [own[row] for own in predicted]))
            bar.update(len(read))
    if not any(own.counted.any() for own in comparisons):
        raise InputError(
            f"{trial.dataset.path} has nothing to predict. Give finished episodes of two steps or "
            "more that are not marked as bad."
        )
    return comparisons, seconds


def mean_errors(comparisons: list[Comparison], action: Feature) -> list[list[float]]:
    """By component: for each policy, then for repeating the last action, then for a constant."""

    def counted(arrays: Any) -> Array:
        return np.concatenate([a[own.counted] for a, own in zip(arrays, comparisons, strict=True)])

    recorded = counted(own.recorded for own in comparisons)
    rivals = zip(*([*own.predicted, own.repeated] for own in comparisons), strict=True)
    guesses = [*map(counted, rivals), typical(recorded, action)]
    return [errors(guess, recorded, action).mean(axis=0).tolist() for guess in guesses]


def _read(dataset: Dataset, episode_id: str) -> Episode:
    episode = dataset.read(episode_id)
    require_finite(dataset, episode_id, {"actions": episode.actions})
    return episode
