"""Small objectives for the trainer's tests, which know nothing of cloning."""

import numpy as np
import torch
from torch import nn

from imitate.learn.batches import Batches
from imitate.learn.objective import Objective
from imitate.learn.recipe import Recipe
from imitate.learn.trainer import Trainer

CPU = torch.device("cpu")


def recipe(**changes):
    usual = {"updates": 30, "batch_size": 16, "learning_rate": 0.02, "weight_decay": 0.1}
    return Recipe(**usual | {"minutes": None} | changes)


def pictures(device=CPU):
    """The label is the brightness of the first channel, from −1 to 1."""
    images = np.random.default_rng(0).integers(256, size=(256, 3, 2, 2), dtype=np.uint8)
    columns = {"images": images, "labels": images[:, 0].mean((1, 2), np.float32) / 128 - 1}
    return Batches(columns, dict.fromkeys(columns, range(1)), np.array([256]), device)


def seeing(device=CPU, *, streamed=False, **changes):
    """A trainer of a convolution, with running statistics and a loss that draws noise."""
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        layers = nn.Conv2d(3, 8, 2, bias=False), nn.BatchNorm2d(8), nn.Flatten(), nn.Linear(8, 1)
    network = nn.Sequential(*layers).to(device, memory_format=torch.channels_last)

    def loss(batch):
        assert batch["images"].dtype == torch.uint8
        images = batch["images"][:, 0] / 128 - 1
        noisy = images + 0.02 * torch.randn_like(images)
        return (network(noisy) - batch["labels"]).square().mean()

    def constrain(rate, done):
        network[-1].bias.mul_(1 - rate * done)

    batches = pictures(device)
    batches.streamed |= streamed
    return Trainer(Objective(network, loss, constrain), batches, recipe(**changes))


def trained(trainer):
    for _ in trainer.run():
        pass
    trainer.finish()
    return trainer.module.state_dict()


def assert_same(first, second):
    torch.testing.assert_close(first, second, rtol=0, atol=0)
