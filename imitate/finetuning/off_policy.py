"""Off-policy actor-critic, after TD3 (Fujimoto et al., 2018), with imitation of what succeeded."""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from imitate.core.spec import Array, Arrays
from imitate.finetuning.arena import Explorer
from imitate.finetuning.critics import Critics
from imitate.finetuning.experience import Experience
from imitate.finetuning.hindsight import has_goals, in_hindsight
from imitate.finetuning.learner import DivergedError, Groundwork, tensors
from imitate.finetuning.replay_memory import ReplayMemory
from imitate.finetuning.returns import n_step
from imitate.learn.optimiser import Optimiser
from imitate.policy.architecture import Trunk
from imitate.policy.correction import Correction

CPU = torch.device("cpu")


@dataclass(frozen=True)
class OffPolicySettings:
    width: int = 128
    depth: int = 2
    trunk: Trunk = "plain"
    episodes: int = 32
    learning_rate: float = 1e-3
    actor_rate: float = 0.5
    critic_width: int = 128
    critic_depth: int = 2
    batch_size: int = 256
    updates_per_step: float = 0.15
    steps: int = 3
    discount: float = 0.98
    tracking: float = 0.02
    noise: float = 0.5
    colour: float = 0.5
    smoothing: float = 0.2
    imitation: float = 0.5
    restraint: float = 0.02
    hindsight: bool = True
    warm_up: int = 600
    pessimism: float = 0.0
    decay: float = 0.05
    averaging: float = 0.005


class OffPolicy:
    def __init__(
        self,
        groundwork: Groundwork,
        settings: OffPolicySettings = OffPolicySettings(),  # noqa: B008
        *,
        seed: int,
        device: torch.device = CPU,
    ) -> None:
        self._ground, self._settings, self.episodes = groundwork, settings, settings.episodes
        self._actor = copy.deepcopy(groundwork.correction)
        self._mean_actor = copy.deepcopy(self._actor).requires_grad_(False)
        size, self._outputs = groundwork.inputs(groundwork.first, critic=True).shape[1], self._actor.outputs
        shape = {"width": settings.critic_width, "depth": settings.critic_depth, "count": 2}
        self._critics = Critics(size + 2 * self._outputs, 1, **shape)
        self._targets = copy.deepcopy(self._critics).requires_grad_(False)
        self._optimisers = Optimiser(self._critics, settings.decay), Optimiser(self._actor, settings.decay)
        self._random = np.random.default_rng(seed)
        self._generator = torch.Generator().manual_seed(seed)
        self._updates = 0
        self._rate = torch.tensor(settings.learning_rate)
        known = [e for e in (groundwork.first, groundwork.replayed) if e]
        rewards = np.concatenate([e.rewards[e.steps] for e in known])
        self._low, self._span = float(rewards.min()), float(np.ptp(rewards)) or 1.0
        columns = self._transitions(groundwork.first)
        widths = {name: values.shape[1] for name, values in columns.items()}
        self._memory = ReplayMemory(widths, 400_000, device)
        for experience in known:
            self._remember(experience)
        self.log = torch.zeros(4)

    def _transitions(self, experience: Experience) -> dict[str, Tensor]:
        s = self._settings
        from dataclasses import replace
        experience = replace(experience, rewards=(experience.rewards - self._low) / self._span * (experience.left > 0))
        rewards, weights, later = n_step(experience, s.steps, s.discount)
        rows, inputs = experience.steps, self._ground.inputs(experience, critic=True)
        proposals = torch.from_numpy(experience.proposals)
        return {
            "inputs": inputs[rows],
            "proposals": proposals[rows],
            "actions": torch.from_numpy(experience.actions[rows]),
            "rewards": torch.from_numpy(rewards[:, None] * (1 - s.discount)).float(),
            "weights": torch.from_numpy(weights[:, None]).float(),
            "later_inputs": inputs[later],
            "later_proposals": proposals[later],
            "success": torch.from_numpy(experience.success[rows, None]).float(),
        }

    def _remember(self, experience: Experience) -> None:
        self._memory.add(self._transitions(experience))
        arena = self._ground.arena
        if self._settings.hindsight and has_goals(arena):
            if other := in_hindsight(experience, arena, self._random):
                self._memory.add(self._transitions(other))

    def explorer(self) -> Explorer:
        actor, s = self.candidate(), self._settings
        random = np.random.default_rng(self._random.integers(2**62))
        size = self._ground.arena.env.size
        noise = random.standard_normal((size, self._outputs))
        levels = random.uniform(0, 2 * s.noise, (size, 1))

        @torch.no_grad()
        def explore(worlds: Array, vectors: Arrays, proposed: Array, insights: Array) -> tuple[Array, Array]:
            proposals = torch.from_numpy(proposed)
            offsets = actor(actor.seen(tensors(vectors), proposals, torch.from_numpy(insights)))
            fresh = random.standard_normal(offsets.shape)
            noise[worlds] = s.colour * noise[worlds] + (1 - s.colour**2) ** 0.5 * fresh
            offsets += torch.from_numpy(noise[worlds] * levels[worlds]).float()
            return actor.actions(offsets, proposals).numpy(), offsets.numpy()

        return explore

    def learn(self, experience: Experience, done: float) -> None:
        self._remember(experience)
        s = self._settings
        count = round(len(experience.steps) * s.updates_per_step) + (0 if self._updates else s.warm_up)
        for _ in range(count):
            batch = self._memory.columns(self._memory.draw(s.batch_size, self._generator))
            self._update_critics(batch)
            self._updates += 1
            if self._updates > s.warm_up and self._updates % 2:
                self._update_actor(batch)
        if not self.log.isfinite().all():
            raise DivergedError("the critic's loss is not finite")

    def _values(self, critics: Critics, inputs: Tensor, actions: Tensor, proposals: Tensor) -> Tensor:
        a, n = self._actor, self._outputs
        return critics(torch.cat([inputs, (actions - a.mean[:n]) * a.gain[:n], a.offsets(actions, proposals)], 1))

    def _update_critics(self, b: dict[str, Tensor]) -> None:
        s, a = self._settings, self._actor
        with torch.no_grad():
            offsets = a(b["later_inputs"][:, : a.size])
            offsets += s.smoothing * torch.randn(offsets.shape, generator=self._generator)
            later = self._values(self._targets, b["later_inputs"], a.actions(offsets, b["later_proposals"]), b["later_proposals"])
            later = later.mean(0).lerp(later.amin(0), s.pessimism).clamp(0, 1)
            targets = b["rewards"] + b["weights"] * later
        values = self._values(self._critics, b["inputs"], b["actions"], b["proposals"])
        loss = (values - targets).square().mean()
        optimiser = self._optimisers[0]
        optimiser.descend(torch.autograd.grad(loss, optimiser.parameters), self._rate)
        with torch.no_grad():
            torch._foreach_lerp_(list(self._targets.parameters()), list(self._critics.parameters()), s.tracking)
            self.log[:2].lerp_(torch.stack([loss.sqrt(), targets.mean()]), 0.02)

    def _update_actor(self, b: dict[str, Tensor]) -> None:
        s, a = self._settings, self._actor
        offsets = a(b["inputs"][:, : a.size])
        actions = a.actions(offsets.detach(), b["proposals"]).requires_grad_()
        values = self._values(self._critics, b["inputs"], actions, b["proposals"])
        (slope,) = torch.autograd.grad(values.sum() / 2, actions)
        with torch.no_grad():
            slope = slope * a.scale
            size = slope.square().mean().sqrt()
            taken = a.offsets(b["actions"], b["proposals"])
            excess = offsets - a.offsets(actions, b["proposals"])
            gradient = -slope / (size + 1e-8) + s.imitation * b["success"] * (offsets - taken) + s.restraint * offsets + excess
            self.log[2:].lerp_(torch.stack([size, offsets.square().mean().sqrt()]), 0.02)
        optimiser = self._optimisers[1]
        optimiser.descend(torch.autograd.grad(offsets, optimiser.parameters, gradient / len(gradient)), self._rate * s.actor_rate)
        with torch.no_grad():
            torch._foreach_lerp_(list(self._mean_actor.parameters()), list(a.parameters()), s.averaging)

    def candidate(self) -> Correction:
        return copy.deepcopy(self._mean_actor)

    def state(self) -> dict[str, Tensor]:
        modules = {"actor": self._actor, "mean": self._mean_actor, "critics": self._critics, "targets": self._targets}
        return {k: v for name, m in modules.items() for k, v in m.state_dict(prefix=f"{name}.").items()}
