import numpy as np
import pytest

from imitate.core.env import Start


class Driver:
    """Steps every world of an Env with one action, as a held key would."""

    def __init__(self, env):
        self.env, self.worlds = env, np.arange(env.size)
        self.reset()

    def reset(self, **state):
        starts = [Start(int(seed), state or None) for seed in self.worlds]
        self.now = self.env.reset(self.worlds, starts)

    def step(self, actions):
        shape = (self.env.size, *self.env.spec.action.shape)
        outcome = self.env.step(self.worlds, np.broadcast_to(actions, shape))
        self.now, self.success = outcome.after, outcome.success

    def hold(self, steps, **components):
        action = [components.get(name, 0.0) for name in self.env.spec.action.names]
        for _ in range(steps):
            self.step(action)

    def follow(self, actor, steps):
        for _ in range(steps):
            self.step(actor.decide(self.worlds, self.now.observations).actions)

    def __getitem__(self, name):
        """An observation of the first world."""
        return self.now.observations[name][0]


@pytest.fixture
def drive(make):
    return lambda task, size=1: Driver(make(task, size))


@pytest.fixture
def variant(tmp_path):
    """Writes a task file that extends a built-in task."""

    def write(base, parameters):
        path = tmp_path / "mine.toml"
        path.write_text(f'extends = "{base}"\n[parameters]\n{parameters}')
        return str(path)

    return write
