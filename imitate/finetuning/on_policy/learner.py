"""PPO with the demonstration term of DAPG, as a Learner."""

import math
from collections import deque
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from imitate.core.errors import require_between
from imitate.finetuning.arena import Explorer
from imitate.finetuning.experience import Experience, joined
from imitate.finetuning.learner import Groundwork
from imitate.finetuning.on_policy import gae
from imitate.finetuning.on_policy.dapg import demonstration_term, demonstration_weight
from imitate.finetuning.on_policy.descent import Descent, shuffled
from imitate.finetuning.on_policy.ppo import clipped_objective
from imitate.finetuning.on_policy.state_value import StateValue
from imitate.finetuning.on_policy.stochastic import Sampler, Stochastic
from imitate.learn.averaging import Average
from imitate.learn.objective import Batch
from imitate.policy.architecture import LIMITS, Trunk
from imitate.policy.correction import Correction

WARM_UP_FITS, WARM_UP_UPDATES = 6, 32
"""The critic is fitted so many times, with so many updates each, before the actor heeds it."""
SHOWN = 0.25
"""Steps of demonstration in a batch, for each step of experience."""


@dataclass(frozen=True)
class OnPolicySettings:
    width: int = 128
    """Units in each hidden layer, of the correction and of the critic."""
    depth: int = 2
    """Hidden layers."""
    trunk: Trunk = "plain"
    episodes: int = 16
    """In a round."""
    epochs: int = 6
    """Passes over each round."""
    batch_size: int = 256
    """Steps of experience in each update."""
    learning_rate: float = 5e-4
    """Of the correction."""
    critic_learning_rate: float = 1e-3
    memory: int = 4
    """The latest rounds that the critic learns from. On one alone it learns episodes by heart."""
    discount: float = 0.99
    """What a reward is worth a step earlier."""
    trace: float = 0.95
    """λ, in the estimate of advantages."""
    clip: float = 0.3
    """ε: how far a round may move an action's probability, as a share of what it was."""
    noise: float = 0.3
    """The first standard deviation of exploration, in the correction's own units."""
    persistence: float = 0.8
    """The correlation between one step's noise and the next's."""
    imitation: float = 0.001
    """λ₀, the first weight of the demonstrations."""
    fading: float = 0.95
    """λ₁, what is left of that weight after each round."""

    averaging: float = 0.15
    """Candidates are a moving average of the weights, over this fraction of the run so far."""

    def __post_init__(self) -> None:
        ranges: dict[str, tuple[float, float]] = {
            **{name: (1, LIMITS[name]) for name in ("width", "depth")},
            **dict.fromkeys(("episodes", "batch_size"), (1, 2**16)),
            **dict.fromkeys(("epochs", "memory"), (1, 100)),
            **dict.fromkeys(("learning_rate", "critic_learning_rate"), (1e-9, 10**6)),
            **dict.fromkeys(("discount", "trace", "clip", "persistence", "fading"), (0, 1)),
            "noise": (1e-3, 100),
            "averaging": (1e-3, 1),
            "imitation": (0, 10**6),
        }
        for name, (low, high) in ranges.items():
            require_between(name, getattr(self, name), low, high)


DEFAULTS = OnPolicySettings()


class OnPolicy:
    """Each explorer plays one round, and rounds are learned in the order that they were played."""

    def __init__(
        self,
        groundwork: Groundwork,
        settings: OnPolicySettings = DEFAULTS,
        *,
        seed: int,
        device: torch.device | str,
    ) -> None:
        self.episodes = settings.episodes
        self._groundwork, self._settings = groundwork, settings
        self._seed, self._device = seed, device
        self._actor = Stochastic(deepcopy(groundwork.correction), settings.noise).to(device)
        inputs = groundwork.inputs(groundwork.first, critic=True).shape[1]
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self._critic = StateValue(inputs, groundwork.correction.architecture).to(device)
        self._acting = Descent("actor", self._actor, self._actor_loss)
        self._judging = Descent("critic", self._critic, lambda batch: self._critic.loss(**batch))
        self._average = Average([*self._actor.correction.parameters()], settings.averaging)
        self._rounds = torch.zeros((), dtype=torch.int64)
        self._explorers: deque[Stochastic] = deque()
        self._recent = deque([groundwork.first], settings.memory)
        self._weight = torch.zeros((), device=device)
        self._shown: Batch = {}
        if (shown := groundwork.demonstrated) and settings.imitation:
            self._shown = self._table(shown)
            actions = torch.from_numpy(shown.actions[shown.steps]).to(device)
            self._shown["draws"] = self._actor.draws(actions, self._shown["proposals"])

    def explorer(self) -> Explorer:
        policy = deepcopy(self._actor).cpu()
        self._explorers.append(policy)
        random = np.random.default_rng([self._seed, int(self._rounds), len(self._explorers)])
        return Sampler(policy, self._groundwork.arena.env.size, self._settings.persistence, random)

    def learn(self, experience: Experience) -> None:
        rounds = int(self._rounds)
        random = np.random.default_rng([self._seed, rounds, 0])
        self._recent.append(experience)
        recent, steps = joined(self._recent), len(experience.steps)
        updates = math.ceil(self._settings.epochs * steps / self._settings.batch_size)
        for _ in range(0 if rounds else WARM_UP_FITS):
            self._fit_critic(recent, WARM_UP_UPDATES, random)
        advantages = self._fit_critic(recent, updates, random)
        self._fit_actor(experience, advantages[-steps:], updates, random)
        self._rounds += 1
        self._average.include(rounds + 1)

    def candidate(self) -> Correction:
        with self._average.applied():
            return deepcopy(self._actor.correction).cpu()

    def state(self) -> dict[str, Tensor]:
        optimisers = [*self._acting.state(), *self._judging.state(), *self._average.state()]
        return {
            "rounds": self._rounds,
            **self._actor.state_dict(prefix="actor."),
            **self._critic.state_dict(prefix="critic."),
            **{f"optimiser.{place}": tensor for place, tensor in enumerate(optimisers)},
        }

    def _fit_critic(
        self, experience: Experience, updates: int, random: np.random.Generator
    ) -> Tensor:
        """Returns the advantage of each step, as it was judged beforehand."""
        settings, steps = self._settings, experience.steps
        inputs = self._groundwork.inputs(experience, critic=True).to(self._device)
        with torch.no_grad():
            values = self._critic(inputs)
        found = gae.advantages(experience, values.cpu().numpy(), settings.discount, settings.trace)
        advantages = torch.from_numpy(found[steps]).to(self._device)
        returns = values[steps] + advantages
        self._critic.rescale(returns, values[steps])
        rows = shuffled(len(steps), updates, settings.batch_size, random)
        batches = {"inputs": inputs[steps][rows], "returns": returns[rows]}
        self._judging.run(batches, settings.critic_learning_rate)
        return advantages

    def _fit_actor(
        self, experience: Experience, advantages: Tensor, updates: int, random: np.random.Generator
    ) -> None:
        settings, table = self._settings, self._table(experience)
        with torch.no_grad():
            explored = self._explorers.popleft().to(self._device).log_probs(table)
            centres = (self._actor.log_probs(table) - explored).exp()
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        table |= {"explored": explored, "centres": centres, "advantages": advantages}
        rows = shuffled(len(advantages), updates, settings.batch_size, random)
        batches = {name: column[rows] for name, column in table.items()}
        if self._shown:
            fading = settings.imitation, settings.fading, int(self._rounds)
            self._weight.copy_(demonstration_weight(advantages, *fading))
            size = math.ceil(SHOWN * settings.batch_size)
            batches["shown"] = shuffled(len(self._shown["seen"]), updates, size, random)
        self._acting.run(batches, settings.learning_rate)

    def _actor_loss(self, batch: Batch) -> Tensor:
        log_probs = self._actor.log_probs(batch)
        ratios = (log_probs - batch["explored"]).exp()
        gain = clipped_objective(ratios, batch["advantages"], batch["centres"], self._settings.clip)
        if self._shown:
            shown = {name: column[batch["shown"]] for name, column in self._shown.items()}
            # A clone fits its demonstrations so closely that they would shrink exploration away.
            imitated = self._actor.log_probs(shown, of_mean_only=True)
            gain = gain + demonstration_term(imitated, self._weight)
        return -gain

    def _table(self, experience: Experience) -> Batch:
        """What `Stochastic.log_probs` needs of each step."""
        columns = {
            "seen": self._groundwork.inputs(experience),
            "proposals": torch.from_numpy(experience.proposals),
            "draws": torch.from_numpy(experience.offsets),
        }
        return {name: column[experience.steps].to(self._device) for name, column in columns.items()}
