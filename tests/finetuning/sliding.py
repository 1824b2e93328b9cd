"""Tiny tasks whose best policies are known, and the groundwork for learning them."""

from itertools import count, islice

import numpy as np
import torch

from imitate.core.actor import Decision
from imitate.core.env import Outcome, Snapshot, Start
from imitate.core.spec import Feature, Spec
from imitate.finetuning.arena import Arena
from imitate.finetuning.groundwork import lay
from imitate.finetuning.learner import tensors
from imitate.finetuning.rounds import rounds
from imitate.policy.architecture import Architecture
from imitate.policy.inputs import Input

CPU = torch.device("cpu")
PLACES = np.array([-0.8, -0.4, 0, 0.4, 0.8])
SEEN = {"place": Feature("vector", (1,), "float32")}
SHAPE = Architecture((Input("place", 0, 1),), (), 1, 1, 1, 32, 2, "none", 1, ())


class Slide:
    """A bead is moved by the action, and pays the square of its place. So −place is best."""

    spec = Spec(SEEN, Feature("vector", (1,), "float32", (-1.0,), (1.0,)))
    size, horizon = 64, 4

    def __init__(self):
        self.places, self.steps = np.zeros((self.size, 1), np.float32), np.zeros(self.size)

    def reset(self, worlds, starts):
        self.places[worlds, 0] = [self.start(start.seed) for start in starts]
        self.steps[worlds] = 0
        return Snapshot({"place": self.places[worlds]})

    def start(self, seed):
        return seed * 0.618 % 2 - 1

    def step(self, worlds, actions):
        self.steps[worlds] += 1
        rewards, ends = self.move(worlds, actions.reshape(-1, 1))
        after = Snapshot({"place": self.places[worlds]})
        return Outcome(actions, after, rewards, ends, ~ends & (self.steps[worlds] >= self.horizon))

    def move(self, worlds, actions):
        self.places[worlds] = (self.places[worlds] + actions).clip(-1, 1)
        return -(self.places[worlds, 0] ** 2), np.zeros(len(worlds), bool)


class Hop(Slide):
    """Choices 0, 1 and 2 go left, stay and go right. Only place 0 pays, and it may be two away."""

    spec = Spec(SEEN, Feature("discrete", (), "int64", (0,), (2,)))

    def start(self, seed):
        return seed % 5 - 2

    def move(self, worlds, actions):
        self.places[worlds] = (self.places[worlds] + actions - 1).clip(-2, 2)
        return 1.0 * (self.places[worlds, 0] == 0), np.zeros(len(worlds), bool)


class Retire(Slide):
    """Choice 0 pays 2 and ends the task. Choice 1 pays 1, and only the time limit ends it."""

    spec = Spec(SEEN, Feature("discrete", (), "int64", (0,), (1,)))
    horizon = 1

    def move(self, worlds, actions):
        return 2.0 - actions[:, 0], actions[:, 0] == 0


class Rule:
    """A starting policy that is a function of the place."""

    def __init__(self, act):
        self.act = act

    def reset(self, worlds, seeds):
        pass

    def decide(self, worlds, observations):
        return Decision(self.act(observations["place"]), "policy")


def flee(places):
    """The worst policy for `Slide`."""
    return places


def starts():
    return map(Start, count())


def groundwork_for(env, act, episodes=()):
    torch.manual_seed(0)
    arena = Arena(env, env.spec, lambda size: Rule(act))
    return lay(arena, SHAPE, episodes, islice(starts(), env.size))


def practised(groundwork, learner, times):
    """Its candidate after so many more rounds."""
    for latest in islice(rounds(groundwork.arena, learner, starts(), CPU), times):
        latest.learning.result()
    return learner.candidate()


@torch.no_grad()
def actions_at(places, correction, act):
    places = np.float32(places)[:, None]
    proposals = torch.from_numpy(act(places)).float()
    seen = correction.seen(tensors({"place": places}), proposals, proposals[:, :0])
    return correction.actions(correction(seen), proposals)[:, 0].numpy()
