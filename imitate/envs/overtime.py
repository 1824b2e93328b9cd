"""More steps than a task's horizon, for those who work more slowly than its expert."""

from dataclasses import replace

from imitate.core.actor import Actor
from imitate.core.env import Env, Outcome
from imitate.core.spec import Array
from imitate.envs.observing import Observing


def allowing(env: Env, steps: int) -> Env:
    """`env` with a horizon of at least `steps`, if it is one of our simulators. Elsewhere a cut
    may have a better reason than the clock, so it stands. Closing either closes both."""
    return _Overtime(env, steps) if "steps" in getattr(env, "state_fields", ()) else env


def with_time_for(actor: Actor, env: Env) -> Env:
    """`env`, allowing the steps that the actor asks for in its attribute `horizon`, if it does."""
    return allowing(env, actor.horizon) if hasattr(actor, "horizon") else env


class _Overtime(Observing):
    def __init__(self, env: Env, steps: int) -> None:
        super().__init__(env, env.spec.observations)
        self._steps = steps

    def step(self, worlds: Array, actions: Array) -> Outcome:
        outcome = self.env.step(worlds, actions)
        assert outcome.after.states is not None
        is_late = outcome.after.states["steps"] >= self._steps
        return replace(outcome, truncated=outcome.truncated & is_late)
