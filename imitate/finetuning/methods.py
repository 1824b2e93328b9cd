"""The methods of reinforcement learning, and the choice between them."""

import pkgutil
from dataclasses import dataclass, replace
from typing import Any

import torch

from imitate.core.spec import Feature
from imitate.finetuning.learner import Groundwork, Learner
from imitate.learn.devices import as_current
from imitate.policy.architecture import Architecture

LEARNERS = {
    "off-policy": "imitate.finetuning.off_policy.learner:OffPolicy",
    "ppo": "imitate.finetuning.on_policy.learner:OnPolicy",
}
MANY_COMPONENTS = 16
"""More than two arms and their grippers have."""


@dataclass(frozen=True)
class Method:
    name: str
    reason: str
    settings: Any

    def shaped(self, architecture: Architecture) -> Architecture:
        own = self.settings
        return replace(architecture, trunk=own.trunk, width=own.width, depth=own.depth)

    def learner(self, groundwork: Groundwork, seed: int, device: torch.device) -> Learner:
        kind = pkgutil.resolve_name(LEARNERS[self.name])
        with as_current(device):
            return kind(groundwork, self.settings, seed=seed, device=device)


def choose_method(
    name: str | None, action: Feature, *, dense: bool, learning_rate: float | None, episodes: int
) -> Method:
    """The one that is named, or else that which suits, with at most `episodes` in a round."""
    if name:
        reason = "as asked"
    elif not dense:
        name, reason = "off-policy", "the reward is sparse, and replay makes the most of a success"
    elif action.size > MANY_COMPONENTS:
        name = "ppo"
        reason = f"{action.size} action components are many for a critic, and the reward is dense"
    else:
        name, reason = "off-policy", "with few action components it needs the fewest steps"
    settings = pkgutil.resolve_name(f"{LEARNERS[name]}Settings")()
    settings = replace(
        settings,
        episodes=min(settings.episodes, episodes),
        learning_rate=learning_rate or settings.learning_rate,
    )
    return Method(name, reason, settings)
