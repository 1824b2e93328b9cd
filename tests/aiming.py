"""Tasks of three steps in which the best action is the target, and a learner that knows it."""

import copy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from imitate.core.actor import Reflex
from imitate.core.env import Outcome, Snapshot
from imitate.core.spec import Feature, Spec
from imitate.envs.task import Task
from imitate.finetuning.learner import tensors

HORIZON, NEAR, SHORTFALL = 3, 0.2, 0.7
SEEN = {
    "target": Feature("vector", (2,), "float32", source="sensed"),
    "secret": Feature("vector", (1,), "float32", source="simulator"),
}
ENTRY_POINTS = """
[imitate.tasks]
aim = tests.aiming:AIM
aim-backwards = tests.aiming:BACKWARDS
aim-unpaid = tests.aiming:UNPAID
aim-unjudged = tests.aiming:UNJUDGED
aim-pointless = tests.aiming:POINTLESS
aim-unstable = tests.aiming:UNSTABLE
aim-left-or-right = tests.aiming:CHOOSING
[imitate.experts]
timid = tests.aiming:timid
[imitate.rewards]
lazy = tests.aiming:lazy
[imitate.success_tests]
upwards = tests.aiming:upwards
"""


class Aim:
    spec = Spec(SEEN, Feature("vector", (2,), "float32", (-2, -2), (2, 2)))
    cameras = ("front",)

    def __init__(self, size, sign=1, paid=True, judged=True, unstable=False):
        self.size, self.sign, self._paid, self._judged = size, sign, paid, judged
        self._unstable, self._steps = unstable, np.zeros(size, int)
        self._drawn = np.zeros((size, 3), np.float32)

    def reset(self, worlds, starts):
        self._drawn[worlds] = [np.random.default_rng(s.seed).uniform(-1, 1, 3) for s in starts]
        self._steps[worlds] = 0
        return self._snapshot(worlds)

    def step(self, worlds, actions):
        self._steps[worlds] += 1
        miss = self._miss(self.sign * self._drawn[worlds, :2], actions)
        if self._unstable:
            self._drawn[worlds[self._drawn[worlds, 2] > 0.8], :2] = np.nan
        ends = np.zeros(len(worlds), bool), self._steps[worlds] >= HORIZON
        rewards, success = -miss if self._paid else None, miss < NEAR if self._judged else None
        return Outcome(actions, self._snapshot(worlds), rewards, *ends, success)

    def pictures(self, worlds, cameras, size):
        colours = (127 * (1 + self._drawn[worlds] * [1, 1, 0])).astype(np.uint8)
        return {"front": np.tile(colours[:, None, None], (1, *size, 1))}

    def close(self):
        pass

    def _miss(self, targets, actions):
        return np.linalg.norm(actions - targets, axis=1)

    def _snapshot(self, worlds):
        return Snapshot({"target": self._drawn[worlds, :2], "secret": self._drawn[worlds, 2:]})


class LeftOrRight(Aim):
    spec = replace(Aim.spec, action=Feature("discrete", (), "int64", (0,), (1,)))

    def _miss(self, targets, actions):
        return 1.0 * (actions != (targets[:, 0] > 0))


def timid(env):
    if env.spec.action.kind == "discrete":
        return Reflex("expert", lambda seen: 1 * (seen["target"][:, 0] > 0.5))
    return Reflex("expert", lambda seen: SHORTFALL * env.sign * seen["target"])


def lazy(observations, actions):
    return -np.abs(actions).sum(axis=1)


def upwards(observations):
    return next(iter(observations.values()))[:, 1] > 0


def _task(name, kind=Aim, **options):
    return Task(name, "", "", partial(kind, **options), "timid")


AIM, BACKWARDS = _task("aim"), _task("aim-backwards", sign=-1)
UNPAID, UNJUDGED = _task("aim-unpaid", paid=False), _task("aim-unjudged", judged=False)
POINTLESS = _task("aim-pointless", paid=False, judged=False)
UNSTABLE, CHOOSING = _task("aim-unstable", unstable=True), _task("aim-left-or-right", LeftOrRight)


def install(folder):
    """As a package would be, once `folder` is on the path."""
    (record := folder / "aiming-1.dist-info").mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: aiming\nVersion: 1\n")
    (record / "entry_points.txt").write_text(ENTRY_POINTS)


@dataclass(frozen=True)
class TutoredSettings:
    width: int = 32
    depth: int = 1
    trunk: str = "plain"
    episodes: int = 64
    learning_rate: float = 1.0


class Tutored:
    """Fits its last layer to the right answers. After each round it calls `afterwards`."""

    @staticmethod
    def afterwards(learner, experience):
        pass

    def __init__(self, groundwork, settings, *, seed, device):
        self.groundwork, self.episodes = groundwork, settings.episodes
        self.correction, self.rounds = copy.deepcopy(groundwork.correction), torch.zeros(())

    def explorer(self):
        return lambda worlds, vectors, proposals, insights: (proposals, 0 * proposals)

    @torch.no_grad()
    def learn(self, experience):
        own, target = self.correction, tensors(experience.observations)["target"]
        wanted = own.offsets(target, torch.from_numpy(experience.proposals))
        features = own.trunk(own.entry(self.groundwork.inputs(experience)))
        own.exit.weight.copy_((features.pinverse(1e-3) @ wanted).T)
        self.rounds += 1
        type(self).afterwards(self, experience)

    def candidate(self):
        return copy.deepcopy(self.correction)

    def state(self):
        return {"rounds": self.rounds, **self.correction.state_dict()}
