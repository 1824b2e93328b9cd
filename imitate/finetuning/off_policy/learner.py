"""Off-policy actor-critic, after TD3 (Fujimoto et al., 2018), as a Learner."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from imitate.core.errors import require_between
from imitate.finetuning.arena import Explorer
from imitate.finetuning.experience import Experience
from imitate.finetuning.learner import DivergedError, Groundwork
from imitate.finetuning.off_policy.action_values import ChoiceValues, ContinuousValues
from imitate.finetuning.off_policy.critics import Critics
from imitate.finetuning.off_policy.exploration import Wanderer
from imitate.finetuning.off_policy.hindsight import has_goals, in_hindsight
from imitate.finetuning.off_policy.replay_memory import ReplayMemory
from imitate.finetuning.off_policy.transitions import Transitions
from imitate.learn.cuda_graph import Replayed
from imitate.learn.objective import Batch
from imitate.learn.optimiser import Optimiser
from imitate.policy.architecture import Trunk
from imitate.policy.correction import Correction

DELAY = 2
"""Updates of the critics for each of the actor."""
ACTOR_RATE, WEIGHT_DECAY = 0.5, 0.05
BOLDNESS = (0.6, 0.75), (1.0, 0.3)
"""Success rates of the starting policy, and the boldness at each."""
SHOWN = 0.125
"""Steps of demonstration in the actor's batch, for each step of experience."""


@dataclass(frozen=True)
class OffPolicySettings:
    width: int = 128
    """Units in each hidden layer, of the correction and of the critics."""
    depth: int = 2
    """Hidden layers."""
    trunk: Trunk = "plain"
    critics: int = 2
    episodes: int = 32
    """In a round."""
    capacity: int = 400_000
    """The steps that the replay memory holds."""
    batch_size: int = 128
    updates_per_step: float = 0.12
    warm_up: int = 600
    """Updates of the critics before the actor takes any advice from them."""
    learning_rate: float = 1e-3
    steps: int = 3
    """Of real rewards in each target, before the critics' own estimate."""
    discount: float = 0.98
    """What a reward is worth a step earlier. Long episodes raise it."""
    tracking: float = 0.04
    """How far the target networks move towards the critics, at each update of the actor."""
    averaging: float = 0.005
    """The same for the average of the actor's weights, which is what plays and is judged."""
    noise: float = 0.4
    """The usual standard deviation of exploration, in the correction's own units."""
    imitation: float = 1.0
    """The pull towards what succeeded, where the slope of the critics is 1."""
    hindsight: bool = True

    def __post_init__(self) -> None:
        require_between("learning_rate", self.learning_rate, 1e-9, 10**6)


DEFAULTS = OffPolicySettings()


class OffPolicy:
    """The replay memory is no part of its state: after a resumption it fills again."""

    def __init__(
        self,
        groundwork: Groundwork,
        settings: OffPolicySettings = DEFAULTS,
        *,
        seed: int,
        device: torch.device,
    ) -> None:
        self.episodes = settings.episodes
        self._arena, self._settings, self._seed = groundwork.arena, settings, seed
        self._transitions = Transitions(groundwork, settings.steps, settings.discount)
        first = self._transitions.of(groundwork.first)
        self._memory = ReplayMemory(first, settings.capacity, device)
        self._demonstrations = _demonstrations(groundwork, device)
        if groundwork.replayed:
            self._remember(groundwork.replayed, np.random.default_rng(seed))

        self._actor = actor = deepcopy(groundwork.correction).to(device)
        self._q = _action_values(actor, groundwork, settings.imitation)
        self._critics = Critics(
            *self._q.critic_sizes(first["inputs"].shape[1]),
            width=settings.width,
            depth=settings.depth,
            count=settings.critics,
            initial=self._transitions.poor,
        ).to(device)
        self._targets, self._average = deepcopy(self._critics), deepcopy(actor)
        self._judging, self._acting = (Optimiser(m, WEIGHT_DECAY) for m in (self._critics, actor))
        self._followers = [tuple(m.parameters()) for m in (self._targets, self._average)]
        self._leaders = [tuple(m.parameters()) for m in (self._critics, actor)]
        self._updates = torch.zeros((), dtype=torch.int64)
        self._explorers, self._device = 0, device
        self._update = Replayed(self._update_all) if device.type == "cuda" else self._update_all

    def explorer(self) -> Explorer:
        self._explorers += 1
        random = np.random.default_rng([self._seed, int(self._updates), self._explorers])
        return Wanderer(self.candidate(), self._arena.env.size, self._settings.noise, random)

    def learn(self, experience: Experience) -> None:
        settings, updates = self._settings, int(self._updates)
        random = np.random.default_rng([self._seed, updates])
        self._remember(experience, random)
        wanted = len(experience.steps) * settings.updates_per_step
        count = max(1, round((wanted + (0 if updates else settings.warm_up)) / DELAY))
        size, shown = settings.batch_size, len(self._demonstrations["seen"])
        is_warm = updates + DELAY * np.arange(count) >= settings.warm_up
        drawn = {
            "places": random.integers(len(self._memory), size=(count, DELAY, size)),
            "noise": random.standard_normal((count, DELAY, size, self._actor.outputs), np.float32),
            "shown": random.integers(max(shown, 1), size=(count, shown and int(SHOWN * size))),
            "bounds": np.full((count, 2), self._transitions.bounds, np.float32),
            "rate": np.full(count, settings.learning_rate, np.float32),
            "actor_rate": (ACTOR_RATE * settings.learning_rate * is_warm).astype(np.float32),
        }
        sent = (torch.from_numpy(values).to(self._device) for values in drawn.values())
        for inputs in zip(*sent, strict=True):
            self._update(dict(zip(drawn, inputs, strict=True)))
        self._updates += DELAY * count
        for name, weights in zip(("critics'", "actor's"), self._leaders, strict=True):
            if not all(each.isfinite().all() for each in weights):
                raise DivergedError(f"the {name} loss is no longer finite")

    def candidate(self) -> Correction:
        return deepcopy(self._average).cpu()

    def state(self) -> dict[str, Tensor]:
        names = "actor", "average", "critics", "targets"
        networks = nn.ModuleDict({name: getattr(self, f"_{name}") for name in names})
        moments = enumerate([*self._judging.state(), *self._acting.state()])
        optimisers = {f"optimiser.{place}": tensor for place, tensor in moments}
        return {"updates": self._updates, **networks.state_dict(), **optimisers}

    def _remember(self, experience: Experience, random: np.random.Generator) -> None:
        self._memory.add(self._transitions.of(experience))
        may_relabel = self._settings.hindsight and has_goals(self._arena)
        if may_relabel and (relabelled := in_hindsight(experience, self._arena, random)):
            self._memory.add(self._transitions.of(relabelled))

    def _update_all(self, drawn: Batch) -> None:
        """Only tensors go in and out, so that a CUDA graph can hold all of it."""
        for places, noise in zip(drawn["places"], drawn["noise"], strict=True):
            batch = self._memory.at(places)
            _descend(self._judging, self._td_loss(batch, noise, drawn["bounds"]), drawn["rate"])
        shown = {name: rows[drawn["shown"]] for name, rows in self._demonstrations.items()}
        loss = self._q.actor_loss(self._critics, batch, shown)
        _descend(self._acting, loss, drawn["actor_rate"])
        with torch.no_grad():
            shares = self._settings.tracking, self._settings.averaging
            for follower, leader, share in zip(self._followers, self._leaders, shares, strict=True):
                torch._foreach_lerp_(follower, leader, share)

    def _td_loss(self, batch: Batch, noise: Tensor, bounds: Tensor) -> Tensor:
        """(Q(s, a) − r − γⁿ Q′(s′, π(s′)))². Q′ is the critics' mean, since their least would
        smother a reward that is seldom found."""
        with torch.no_grad():
            state = batch["later_inputs"], batch["later_proposals"]
            later = self._q.expected(self._targets, *state, noise).mean(dim=0).clamp(*bounds)
            targets = batch["rewards"] + batch["weights"] * later
        values = self._q.taken(self._critics, batch["inputs"], batch["proposals"], batch["actions"])
        return (values - targets).square().mean()


def _action_values(
    actor: Correction, groundwork: Groundwork, imitation: float
) -> ChoiceValues | ContinuousValues:
    if actor.choices:
        return ChoiceValues(actor)
    # Young critics give poor advice, and the better the policy, the more it has to lose by it.
    boldness = float(np.interp(groundwork.success_rate, *BOLDNESS))
    # Beside the true state, features of pictures would only be something more to learn by heart.
    skipped = actor.insights if groundwork.privileged else 0
    return ContinuousValues(actor, imitation, boldness, skipped)


def _descend(optimiser: Optimiser, loss: Tensor, rate: Tensor) -> None:
    optimiser.descend(torch.autograd.grad(loss, optimiser.parameters), rate)


def _demonstrations(groundwork: Groundwork, device: torch.device) -> Batch:
    """What the actor saw at each demonstrated step, and the offset that would have matched it."""
    shown = groundwork.demonstrated or groundwork.first[np.arange(0)]
    actions, proposals = map(torch.from_numpy, (shown.actions, shown.proposals))
    offsets = groundwork.correction.offsets(actions, proposals)
    columns = {"seen": groundwork.inputs(shown), "offsets": offsets}
    return {name: rows[shown.steps].to(device) for name, rows in columns.items()}
