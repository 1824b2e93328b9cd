"""Prints the samples a second that LeRobot's own dataset, loader and update train on, at best.

Arguments: dataset, width, depth, batch size, mixture components.
"""

import contextlib
import os
import sys
import time
from collections.abc import Callable

import torch
from accelerate import Accelerator
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.datasets.utils import cycle, dataset_to_policy_features
from lerobot.optim.optimizers import AdamWConfig, OptimizerConfig
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.factory import make_pre_post_processors
from lerobot.scripts.lerobot_train import update_policy
from lerobot.utils.logging_utils import AverageMeter, MetricsTracker
from torch import nn

SECONDS = 3


class Mixture(nn.Module):
    """Imitate's layers and its Laplace mixture, as a policy that LeRobot can update."""

    def __init__(self, sizes: dict[str, int], width: int, depth: int, components: int) -> None:
        super().__init__()
        actions = sizes.pop("action")
        self._names, self._components, inputs = list(sizes), components, sum(sizes.values())
        self.layers = nn.Sequential()
        for layer in range(depth):
            self.layers.extend([nn.Linear(width if layer else inputs, width), nn.Hardswish()])
        self.layers.append(nn.Linear(width, components * (1 + actions)))
        self.log_scale = nn.Parameter(torch.zeros(actions))

    def forward(self, batch: dict[str, torch.Tensor]) -> tuple[torch.Tensor, None]:
        seen = torch.cat([batch[name] for name in self._names], dim=1)
        out = self.layers(seen).unflatten(1, (self._components, -1))
        errors = (batch["action"][:, None] - out[..., 1:]) / self.log_scale.exp()
        terms = out[..., 0].log_softmax(1) - (errors.abs() + self.log_scale).sum(2)
        return -terms.logsumexp(1).mean(), None

    def get_optim_params(self) -> list[nn.Parameter]:
        return list(self.parameters())


def updater(policy: nn.Module, preset: OptimizerConfig) -> tuple[torch.optim.Optimizer, Callable]:
    """An optimiser, and LeRobot's update on a batch, set up as `lerobot-train` does."""
    accelerator = Accelerator(cpu=True)
    policy, optimiser = accelerator.prepare(policy, preset.build(policy.get_optim_params()))
    meters = {name: AverageMeter(name) for name in ("loss", "grad_norm", "lr", "update_s")}
    tracker = MetricsTracker(1, 1, 1, meters)
    return optimiser, lambda batch: update_policy(
        tracker, policy, batch, optimiser, preset.grad_clip_norm, accelerator
    )


def samples_a_second(folder: str, width: int, depth: int, size: int, components: int) -> float:
    steps = LeRobotDataset("local/timed", root=folder)
    features = dataset_to_policy_features(steps.features)
    sizes = {name: feature.shape[0] for name, feature in features.items()}
    _, update = updater(Mixture(sizes, width, depth, components), AdamWConfig())
    outputs = {"action": features.pop("action")}
    config = ACTConfig(input_features=features, output_features=outputs, device="cpu")
    normalise, _ = make_pre_post_processors(config, dataset_stats=steps.meta.stats)

    def timed(workers: int) -> float:
        batches = cycle(
            torch.utils.data.DataLoader(
                steps,
                size,
                shuffle=True,
                drop_last=True,
                num_workers=workers,
                persistent_workers=workers > 0,
            )
        )
        for _ in range(1 + 2 * workers):
            update(normalise(next(batches)))
        began, updates = time.perf_counter(), 0
        while (seconds := time.perf_counter() - began) < SECONDS:
            update(normalise(next(batches)))
            updates += 1
        return updates * size / seconds

    # Its loader needs the cores more than so small a network does.
    torch.set_num_threads(1)
    return max(timed(workers) for workers in (len(os.sched_getaffinity(0)), 0))


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        rate = samples_a_second(sys.argv[1], *map(int, sys.argv[2:]))
    print(rate)
