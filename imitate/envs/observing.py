"""The base of Env wrappers, which may change what is observed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from imitate.core.env import Env, Outcome, Snapshot, Start, UnstableError
from imitate.core.spec import Array, Arrays, Feature


class Observing:
    """`env` with other observations. Its saved states stay as they are."""

    def __init__(self, env: Env, observations: dict[str, Feature]) -> None:
        self.env = env
        self.spec, self.size = replace(env.spec, observations=observations), env.size

    def observe(self, worlds: Array, snapshot: Snapshot) -> Arrays:
        """The new observations of worlds that still stand as in `snapshot`. By default, its own."""
        return snapshot.observations

    def reset(self, worlds: Array, starts: Sequence[Start]) -> Snapshot:
        return self._seen(worlds, self.env.reset(worlds, starts))

    def step(self, worlds: Array, actions: Array) -> Outcome:
        try:
            return self._changed(worlds, self.env.step(worlds, actions))
        except UnstableError as error:
            error.outcome = self._changed(worlds, error.outcome)
            raise

    def render(self, world: int) -> Array:
        return self.env.render(world)

    def close(self) -> None:
        self.env.close()

    def __getattr__(self, name: str) -> Any:
        """Whatever else `env` offers, such as its cameras or, to an expert, its rules."""
        return getattr(self.env, name)

    def _changed(self, worlds: Array, outcome: Outcome) -> Outcome:
        return replace(outcome, after=self._seen(worlds, outcome.after))

    def _seen(self, worlds: Array, snapshot: Snapshot) -> Snapshot:
        return replace(snapshot, observations=self.observe(worlds, snapshot))
