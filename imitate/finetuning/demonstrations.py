"""Demonstrations as Experience. No reward that a file holds is ever believed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from imitate.core.env import Env
from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.spec import Array, Arrays, Spec
from imitate.envs.cameras import rig_for
from imitate.envs.replay import replay, start_of, without_circumstances
from imitate.finetuning.arena import Arena, flattened
from imitate.finetuning.experience import Experience
from imitate.learn.demonstrations import true_spans

WAYPOINTS = 20
"""From each episode."""


def demonstrated(episodes: Sequence[Episode], arena: Arena) -> Experience:
    """What there is to imitate. Each stretch of steps that were taught is an episode of its own."""
    whole = _experience_of(episodes, arena, arena.spec)
    spans = true_spans(np.concatenate([_padded(episode.teaching()[1]) for episode in episodes]))
    rows = np.concatenate([np.arange(first, last + 1) for first, last in spans])
    left = spans[:, 1].repeat(spans[:, 1] - spans[:, 0] + 1) - rows
    actions = np.where(left[:, None] > 0, whole.actions[rows], 0)
    return replace(whole[rows], left=left, actions=actions)


def replayed(episodes: Sequence[Episode], arena: Arena) -> tuple[Experience | None, list[Arrays]]:
    """Those whose start the task can repeat, played again; and states from the ones that succeed.

    However far a replay strays, it is something that can happen in the task, with the task's own
    rewards. That is not so of a recording from a robot, another simulator or another reward.
    """
    env = rig_for(arena.env, arena.spec).filming()
    episodes = list(map(without_circumstances, episodes))
    repeatable = [(str(n), own) for n, own in enumerate(episodes) if _is_repeatable(own, env)]
    again, rewards, exemplary = [], [], []
    for rerun in replay(env, repeatable):
        episode = rerun.replayed
        if episode.rewards is not None and np.isfinite(episode.rewards).all():
            again.append(episode)
            rewards.append(_padded(episode.rewards))
            # What succeeds is imitated, but a teacher who had to step in did not approve.
            labels, taught = rerun.recorded.teaching()
            exemplary.append(taught.all() and np.array_equal(labels, rerun.recorded.actions))
    if not again:
        return None, []
    experience = _experience_of(again, arena, arena.env.spec)
    success = experience.success & np.array(exemplary).repeat(list(map(len, rewards)))
    waypoints = [
        episode.state_at(step) | ({"steps": np.zeros(())} if "steps" in episode.states else {})
        for episode in again
        if episode.success and episode.states
        for step in np.linspace(0, len(episode), WAYPOINTS, endpoint=False, dtype=int)
    ]
    paid = np.concatenate(rewards).astype(np.float32)
    return replace(experience, rewards=paid, success=success), waypoints


def _is_repeatable(episode: Episode, env: Env) -> bool:
    try:
        origin, _ = start_of(env, episode)
    except InputError:
        return False
    # A robot's episodes have seeds too, but those only number them.
    return origin != "seed" or episode.rewards is not None


def _experience_of(episodes: Sequence[Episode], arena: Arena, spec: Spec) -> Experience:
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
        success=np.repeat([bool(episode.success) for episode in episodes], lengths),
    )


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
