"""Episode: one attempt at a task, from a rollout or from a file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from imitate.core.rollout import Step
from imitate.core.spec import Array, Arrays

LABEL, LABELLED = "label", "labelled"
"""The extras in which a teacher says what should have been done, and at which steps they do."""


class Series(Protocol):
    """An array with time first, which may stay on disk until it is indexed."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, steps: Any, /) -> Array: ...


@dataclass(frozen=True)
class Episode:
    """T actions; `actions[t]` was chosen on seeing `observations[name][t]`.

    Observations, timestamps and states have T + 1 rows, or T where a file lacks the final one;
    states may hold only the start. What a file does not say is None.
    """

    observations: Mapping[str, Series]
    actions: Array
    """As executed."""
    rewards: Array | None = None
    terminated: bool | None = None
    truncated: bool | None = None
    success: bool | None = None
    timestamps: Array | None = None
    states: Arrays | None = None
    acted_by: Array | None = None
    """For each action, the name of who chose it."""
    proposed_actions: Array | None = None
    """What the actor asked for, if any of it differs from what was executed."""
    extras: Arrays = field(default_factory=dict)
    stop_reason: str | None = None
    """Why the actor ended the episode, if it did."""
    seed: int | None = None
    partial: bool = False
    """Its recording was cut off, by a crash for one, so it has no real end."""

    def __len__(self) -> int:
        return len(self.actions)

    def teaching(self) -> tuple[Array, Array]:
        """The action to learn at each step, and whether there is one."""
        taught = self.extras.get(LABELLED, np.ones(len(self))).astype(bool)
        return self.extras.get(LABEL, self.actions), taught

    def state_at(self, step: int) -> Arrays:
        """The simulator's state before that step's action, to use in a `Start`."""
        if self.states is None:
            raise ValueError("this episode has no simulator states")
        return {name: values[step] for name, values in self.states.items()}


def collect(steps: Iterable[Step]) -> Iterator[Episode]:
    """Gather a rollout's steps into episodes, each yielded as soon as it ends."""
    open_episodes: dict[int, list[tuple[Step, int]]] = defaultdict(list)
    for step in steps:
        for row, (index, ended) in enumerate(zip(step.episodes.tolist(), step.ended, strict=True)):
            open_episodes[index].append((step, row))
            if ended:
                yield assemble(open_episodes.pop(index))


def assemble(history: list[tuple[Step, int]]) -> Episode:
    """Consecutive batched steps, each with the episode's row in it, as an Episode."""
    steps, rows = zip(*history, strict=True)
    last, last_row = history[-1]
    snapshots = [*(step.before for step in steps), last.outcome.after]

    def column(batches: list[Any]) -> Array:
        """This episode's row of a batch for each step, and perhaps for the final snapshot."""
        return np.array([b[row] for b, row in zip(batches, (*rows, last_row), strict=False)])

    def columns(batches: list[Any]) -> Arrays:
        return {name: column([batch[name] for batch in batches]) for name in batches[0]}

    def known(gather: Any, batches: list[Any]) -> Any:
        return None if batches[0] is None else gather(batches)

    actions = column([step.outcome.actions for step in steps])
    proposed = column([step.decision.actions for step in steps]).reshape(actions.shape)
    # Rounding to the width that the world uses is not a change of action.
    rounded = proposed.astype(actions.dtype) if actions.dtype.kind == "f" else proposed
    names = [(step.decision.acted_by, row) for step, row in history]
    reasons = last.decision.stop_reasons
    return Episode(
        observations=columns([snapshot.observations for snapshot in snapshots]),
        actions=actions,
        rewards=known(column, [step.outcome.rewards for step in steps]),
        terminated=bool(last.outcome.terminated[last_row]),
        truncated=bool(last.outcome.truncated[last_row]),
        success=None if last.outcome.success is None else bool(last.outcome.success[last_row]),
        timestamps=known(column, [snapshot.times for snapshot in snapshots]),
        states=known(columns, [snapshot.states for snapshot in snapshots]),
        acted_by=np.array([by if isinstance(by, str) else by[row] for by, row in names]),
        proposed_actions=None if np.array_equal(rounded, actions) else proposed,
        extras=columns([step.decision.extras for step in steps]),
        stop_reason=None if reasons is None else reasons[last_row],
        seed=int(last.seeds[last_row]),
    )
