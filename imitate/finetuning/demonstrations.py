"""Demonstrations as Experience. No reward that a file holds is ever believed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.spec import Array, Arrays, Spec
from imitate.envs.cameras import rig_for
from imitate.envs.replay import replay, start_of
from imitate.finetuning.arena import Arena, flattened
from imitate.finetuning.experience import Experience

WAYPOINTS = 20
"""From each episode."""


def experience_of(episodes: Sequence[Episode], arena: Arena, spec: Spec) -> Experience:
    """With the vectors that `spec` names, and rewards of 0."""
    lengths = np.array([len(episode) + 1 for episode in episodes])
    vectors = [flattened(_whole(episode, spec), spec) for episode in episodes]
    pictures = [name for name, seen in arena.spec.observations.items() if seen.kind == "image"]
    observations = {name: np.concatenate([own[name] for own in vectors]) for name in vectors[0]}
    firsts = lengths.cumsum() - lengths

    def observe(some: Array, row: int) -> Arrays:
        seen = {name: values[firsts[some] + row] for name, values in observations.items()}
        for name in pictures:
            films = [episodes[number].observations[name] for number in some]
            seen[name] = np.stack([film[min(row, film.shape[0] - 1)] for film in films])
        return seen

    proposals, insights = arena.shadow(observe, lengths)
    bounds = [bound.ravel() for bound in arena.env.spec.action.bounds()]
    actions = np.concatenate([_padded(e.teaching()[0].reshape(len(e), -1)) for e in episodes])
    return Experience(
        observations,
        proposals,
        insights,
        actions=actions.clip(*bounds).astype(np.float32),
        offsets=np.zeros_like(proposals),
        rewards=np.zeros(len(actions), np.float32),
        left=np.concatenate([np.arange(length)[::-1] for length in lengths]),
        terminated=np.repeat([bool(episode.terminated) for episode in episodes], lengths),
        success=np.repeat([episode.success is not False for episode in episodes], lengths),
    )


def replayed(episodes: Sequence[Episode], arena: Arena) -> tuple[Experience | None, list[Arrays]]:
    """Those whose start the task can repeat, played again; and states from the ones that succeed.

    However far a replay strays, it is something that can happen in the task, with the task's own
    rewards. That is not so of a recording from a robot, another simulator or another reward.
    """
    env, repeatable = rig_for(arena.env, arena.spec).filming(), []
    for episode in episodes:
        with suppress(InputError):
            start_of(env, episode)
            repeatable.append((str(len(repeatable)), episode))
    again = [rerun.replayed for rerun in replay(env, repeatable)]
    again = [own for own in again if own.rewards is not None and np.isfinite(own.rewards).all()]
    if not again:
        return None, []
    rewards = [_padded(episode.rewards) for episode in again if episode.rewards is not None]
    experience = experience_of(again, arena, arena.env.spec)
    waypoints = [
        episode.state_at(step) | ({"steps": np.zeros(())} if "steps" in episode.states else {})
        for episode in again
        if episode.success and episode.states
        for step in np.linspace(0, len(episode), WAYPOINTS, endpoint=False, dtype=int)
    ]
    return replace(experience, rewards=np.concatenate(rewards).astype(np.float32)), waypoints


def _whole(episode: Episode, spec: Spec) -> Arrays:
    """Its vectors, with the last repeated where the final observation is lacking."""
    rows = np.arange(len(episode) + 1)
    return {
        name: series[:][rows.clip(max=series.shape[0] - 1)]
        for name, series in episode.observations.items()
        if name in spec.observations and spec.observations[name].kind != "image"
    }


def _padded(steps: Array) -> Array:
    return np.concatenate([steps, np.zeros_like(steps[:1])])
