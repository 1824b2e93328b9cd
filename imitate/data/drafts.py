"""An episode that is being recorded, on its way from steps in memory to blocks in a journal."""

from dataclasses import replace

import numpy as np

from imitate.core.actor import DISCARDED
from imitate.core.episode import Episode, assemble
from imitate.core.errors import InputError
from imitate.core.rollout import Step
from imitate.core.spec import Arrays
from imitate.core.timing import Timing, timing
from imitate.data.formats.additions import Columns, Facts, to_columns
from imitate.data.journal import Journal
from imitate.data.store import Store, new_id


class Draft:
    def __init__(self, store: Store, journal: Journal) -> None:
        self._store, self._journal = store, journal
        self._unwritten: list[tuple[Step, int]] = []
        self.ended = self.discarded = False
        self.facts, self.steps, self.timing = Facts(new_id()), 0, Timing()
        """These three describe what the journal holds so far."""
        self._was_limited = False
        self._patterns: Arrays = {}

    def add(self, step: Step, row: int, is_last: bool) -> None:
        self._unwritten.append((step, row))
        reasons = step.decision.stop_reasons
        self.ended, self.discarded = is_last, reasons is not None and reasons[row] == DISCARDED

    def write(self) -> None:
        """Add the unwritten steps to the journal. If that fails, it can be tried again."""
        if not self._unwritten:
            return
        spec, piece = self._store.spec, assemble(self._unwritten)
        self._store.require_fit(piece)
        times, proposed = piece.timestamps, piece.proposed_actions
        self._was_limited |= proposed is not None
        proposed = (piece.actions if proposed is None else proposed).astype(float)
        piece = replace(piece, proposed_actions=proposed)
        if not self.ended:
            # Each block says what the episode is if no other follows.
            piece = replace(piece, partial=True, truncated=True, success=None)
        if self.steps:
            piece = _without_first_snapshot(piece)
        actors = self.facts.actors or ()
        columns = to_columns(self.facts.id, piece, spec, compressed=True, actors=actors)
        needless = () if self._was_limited else ("proposed_actions",)
        self._journal.append(columns.facts, self._like_the_first(columns), needless)

        self._unwritten, self.facts, self.steps = [], columns.facts, self.steps + len(piece)
        if times is not None and spec.rate:
            self.timing += timing(times, spec.rate)

    def _like_the_first(self, piece: Columns) -> Arrays:
        """The pieces of an array are laid end to end, so all take the type of the first."""
        arrays = {name: values[:] for name, values in piece.arrays.items()}
        self._patterns = self._patterns or {name: v[:0].copy() for name, v in arrays.items()}
        for name in arrays.keys() | self._patterns.keys():
            now, first = arrays.get(name), self._patterns.get(name)
            if (
                now is None
                or first is None
                or now.shape[1:] != first.shape[1:]
                or not np.can_cast(now.dtype, first.dtype, "same_kind")
            ):
                raise InputError(
                    f"'{name}' came, went, or changed its shape or type within an episode. Make "
                    "the task and the actor return the same arrays at every step."
                )
            arrays[name] = now.astype(first.dtype, copy=False)
        return arrays


def _without_first_snapshot(piece: Episode) -> Episode:
    """The piece before ended with it."""
    return replace(
        piece,
        observations={name: values[1:] for name, values in piece.observations.items()},
        timestamps=None if piece.timestamps is None else piece.timestamps[1:],
        states=piece.states and {name: values[1:] for name, values in piece.states.items()},
    )
