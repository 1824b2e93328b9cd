"""Arena: a task and a starting policy, from which learners get their experience."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from imitate.core.actor import Actor, Decision
from imitate.core.env import Env, Start
from imitate.core.rollout import Step, rollout
from imitate.core.spec import Array, Arrays, Spec
from imitate.envs.cameras import rig_for
from imitate.envs.overtime import with_time_for
from imitate.finetuning.experience import Experience

Explorer = Callable[[Array, Arrays, Array, Array], tuple[Array, Array]]
"""From worlds and their flattened vectors, proposals and insights, to actions and offsets."""


def flattened(observations: Arrays, spec: Spec) -> Arrays:
    """All but the pictures, as an Experience holds them."""
    return {
        name: np.reshape(observations[name], (-1, feature.size)).astype(np.float32)
        for name, feature in spec.observations.items()
        if feature.kind != "image" and name in observations
    }


def advice(base: Actor, worlds: Array, decision: Decision) -> tuple[Array, Array]:
    """The proposals and insights of `base`, which has just made this decision."""
    proposals = decision.actions.reshape(len(worlds), -1)
    insights = base.insights(worlds) if hasattr(base, "insights") else proposals[:, :0]
    return proposals.astype(np.float32), insights.astype(np.float32)


@dataclass(frozen=True)
class Arena:
    env: Env
    spec: Spec
    """What the starting policy observes, which is all that its correction may."""
    base: Callable[[int], Actor]
    """Makes the starting policy's actor for so many worlds."""

    @property
    def has_cameras(self) -> bool:
        return any(feature.kind == "image" for feature in self.spec.observations.values())

    def play(self, explorer: Explorer, starts: Iterable[Start]) -> Experience:
        """One episode from each start. Use it from the thread that made `env`, which may draw."""
        guided = _Guided(self.base(self.env.size), explorer, self.env.spec)
        actor, rows = rig_for(self.env, self.spec).showing(guided), []
        for step in rollout(with_time_for(actor, self.env), actor, starts):
            rows.append(_acted(step))
            if (ended := step.ended).any():
                # A value is bootstrapped from the last observation, so it needs a proposal too.
                last = {name: seen[ended] for name, seen in step.outcome.after.observations.items()}
                rows.append(_ended(step, actor.decide(step.worlds[ended], last)))
        return _by_episode({name: np.concatenate([row[name] for row in rows]) for name in rows[0]})

    def shadow(
        self, observe: Callable[[Array, int], Arrays], lengths: Array
    ) -> tuple[Array, Array]:
        """The proposals and insights at each row of episodes that someone else played.

        `observe` gives some of the episodes' observations at one of their `lengths` rows.
        """
        base, worlds = self.base(len(lengths)), np.arange(len(lengths))
        base.reset(worlds, worlds.tolist())
        running = [worlds[lengths > row] for row in range(lengths.max())]
        advised = [
            advice(base, some, base.decide(some, observe(some, row)))
            for row, some in enumerate(running)
        ]
        order = np.concatenate(running).argsort(kind="stable")
        proposals, insights = (np.concatenate(parts)[order] for parts in zip(*advised, strict=True))
        return proposals, insights


class _Guided:
    """An actor whose extras are the columns of an Experience."""

    def __init__(self, base: Actor, explorer: Explorer, spec: Spec) -> None:
        self._base, self._explorer, self._spec = base, explorer, spec
        for name in ("looks", "horizon"):
            if hasattr(base, name):
                setattr(self, name, getattr(base, name))

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        self._base.reset(worlds, seeds)

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        vectors = flattened(observations, self._spec)
        proposed = self._base.decide(worlds, observations)
        proposals, insights = advice(self._base, worlds, proposed)
        actions, offsets = self._explorer(worlds, vectors, proposals, insights)
        extras = {"proposals": proposals, "insights": insights, "offsets": offsets}
        extras |= {f"/{name}": values for name, values in vectors.items()}
        feature = self._spec.action
        actions = actions if np.dtype(feature.dtype).kind == "f" else actions.round()
        actions = actions.reshape(-1, *feature.shape).astype(feature.dtype)
        return Decision(actions, "policy", extras, proposed.stop_reasons)


def _acted(step: Step) -> Arrays:
    outcome, count = step.outcome, len(step.worlds)
    assert outcome.rewards is not None
    return step.decision.extras | {
        "episodes": step.episodes,
        "actions": outcome.actions.reshape(count, -1).astype(np.float32),
        "rewards": outcome.rewards.astype(np.float32),
        "terminated": outcome.terminated,
        "success": np.zeros(count, bool) if outcome.success is None else outcome.success,
    }


def _ended(step: Step, decision: Decision) -> Arrays:
    last = {name: values[step.ended] for name, values in _acted(step).items()}
    nothing = {name: np.zeros_like(last[name]) for name in ("actions", "offsets", "rewards")}
    return last | decision.extras | nothing


def _by_episode(columns: Arrays) -> Experience:
    episodes = columns.pop("episodes")
    order, counts = episodes.argsort(kind="stable"), np.bincount(episodes)
    columns = {name: values[order] for name, values in columns.items()}
    lasts = (counts.cumsum() - 1).repeat(counts)
    verdicts = {name: columns.pop(name)[lasts] for name in ("terminated", "success")}
    observations = {name[1:]: columns.pop(name) for name in list(columns) if name[0] == "/"}
    return Experience(observations, left=lasts - np.arange(len(lasts)), **columns, **verdicts)
