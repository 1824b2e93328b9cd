import copy

import pytest
import torch
from torch import nn

from imitate.learn.adamw import AdamW, clipped


@pytest.mark.parametrize("longest", [None, 0.05])
def test_adamw_takes_torchs_own_steps(longest):
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 4, 2), nn.Flatten(), nn.Linear(16, 5), nn.Linear(5, 2)
    theirs, x = nn.Sequential(*layers), torch.randn(9, 3, 3, 3)
    theirs[2].requires_grad_(False)
    ours = copy.deepcopy(theirs).to(memory_format=torch.channels_last)
    ours[0].rate_scale = 0.1
    groups = [
        {"params": [theirs[0].weight], "lr": 0.01},
        {"params": [theirs[0].bias], "lr": 0.01, "weight_decay": 0},
        {"params": [theirs[3].weight]},
        {"params": [theirs[3].bias], "weight_decay": 0},
    ]
    reference = torch.optim.AdamW(groups, lr=0.1, betas=(0.9, 0.99), weight_decay=0.3)
    optimiser = AdamW(ours, weight_decay=0.3)
    for _ in range(5):
        found = torch.autograd.grad(ours(x).square().mean(), optimiser.parameters)
        # As they come from an all-reduce, which is not as the kernel is laid out.
        gradients = [gradient.contiguous() for gradient in found]
        optimiser.descend(clipped(gradients, longest) if longest else gradients, torch.tensor(0.1))
        reference.zero_grad()
        theirs(x).square().mean().backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), longest or torch.inf)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-4, rtol=0)
