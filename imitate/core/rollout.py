"""The one loop that steps an environment."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from imitate.core.actor import Actor, Decision
from imitate.core.env import Env, Outcome, Snapshot, Start
from imitate.core.errors import InputError
from imitate.core.spec import Array, Arrays


@dataclass(frozen=True)
class Step:
    """One action in each of the worlds that are running, one row each."""

    worlds: Array
    episodes: Array
    """Each row's position in the rollout's `starts`."""
    seeds: Array
    before: Snapshot
    decision: Decision
    outcome: Outcome

    @property
    def ended(self) -> Array:
        return self.outcome.terminated | self.outcome.truncated


def rollout(env: Env, actor: Actor, starts: Iterable[Start]) -> Iterator[Step]:
    """Run one episode for each start, which may be endless, and yield every batched step.

    A world takes the next start when its episode ends, but only once that last step has been
    consumed. Nothing that was yielded is changed afterwards.
    """
    waiting = enumerate(starts)
    episodes, seeds = np.zeros(env.size, np.int64), np.zeros(env.size, np.uint64)
    running = np.zeros(env.size, bool)
    now: Snapshot | None = None
    while True:
        idle = np.flatnonzero(~running)
        if taken := list(islice(waiting, len(idle))):
            fresh = idle[: len(taken)]
            episodes[fresh], fresh_starts = zip(*taken, strict=True)
            seeds[fresh] = [start.seed for start in fresh_starts]
            actor.reset(fresh, seeds[fresh].tolist())
            first = env.reset(fresh, fresh_starts)
            order = np.argsort(np.concatenate([np.flatnonzero(running), fresh]))
            now = first if now is None else _rows([now, first], order)
            running[fresh] = True
        if now is None:
            return

        worlds = np.flatnonzero(running)
        decision = actor.decide(worlds, now.observations)
        _require_finite(decision, episodes[worlds])
        outcome = env.step(worlds, decision.actions)
        if decision.stop_reasons is not None:
            stopped = np.array([reason is not None for reason in decision.stop_reasons])
            outcome = replace(outcome, truncated=outcome.truncated | stopped)
        step = Step(worlds, episodes[worlds], seeds[worlds], now, decision, outcome)
        yield step

        now = outcome.after
        if (ended := step.ended).any():
            running[worlds[ended]] = False
            now = None if ended.all() else _rows([now], ~ended)


def _require_finite(decision: Decision, episodes: Array) -> None:
    finite = np.isfinite(decision.actions).reshape(len(episodes), -1).all(axis=1)
    if not finite.all():
        row = finite.argmin()
        raise InputError(
            f"the action {decision.actions[row]} in episode {episodes[row]} is not finite, so it "
            "was not executed. Check the actor and the observations that it is given."
        )


def _rows(snapshots: list[Snapshot], rows: Array) -> Snapshot:
    """Some rows of several snapshots laid end to end."""

    def select(parts: list[Arrays]) -> Arrays:
        return {name: np.concatenate([part[name] for part in parts])[rows] for name in parts[0]}

    times = [snapshot.times for snapshot in snapshots if snapshot.times is not None]
    states = [snapshot.states for snapshot in snapshots if snapshot.states is not None]
    return Snapshot(
        select([snapshot.observations for snapshot in snapshots]),
        np.concatenate(times)[rows] if times else None,
        select(states) if states else None,
    )
