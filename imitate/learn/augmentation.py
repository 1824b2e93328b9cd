"""Small random changes to observations, so that a policy cannot learn its demonstrations by heart.

They are made on the training device, from its default generator.
"""

import torch
from torch import Tensor

from imitate.core.spec import Spec
from imitate.policy.normaliser import Normaliser

SHIFT = 1 / 24
"""Of a picture's side, at a strength of 1."""
TINT = 0.1
BLUR = 0.07
"""In standard deviations of a feature."""
SENSOR_NOISE = {"N": 0.5, "N m": 0.02, "m": 0.0005, "rad": 0.001}
"""What a real robot's readings have, by their unit. A quaternion's components count as radians."""


def tremor(normaliser: Normaliser, spec: Spec, observations: dict[str, Tensor]) -> Tensor:
    """The deviation that real sensors' noise would add to each standardised feature.

    A simulator's readings are so exact that a network reads its last action from hundredths of a
    newton, and then goes astray on a robot.
    """
    random, noisy = torch.Generator().manual_seed(0), {}
    for name, values in observations.items():
        feature = spec.observations[name]
        sizes = torch.tensor([SENSOR_NOISE.get(unit, 0.0) for unit in feature.units or ("",)])
        for quaternion in feature.quaternions or () if feature.units else ():
            sizes[quaternion.start : quaternion.start + 4] = SENSOR_NOISE["rad"]
        noisy[name] = values + sizes * torch.randn(values.shape, generator=random)
    return (normaliser(noisy) - normaliser(observations)).square().mean(dim=0).sqrt()


def shifted(pictures: Tensor, strength: float) -> Tensor:
    """Each of (batch, height, width, channels), moved by whole pixels. Its edges fill the gaps."""
    batch, height, width, _ = pictures.shape
    starts = []
    for axis, side in ((1, height), (2, width)):
        reach = round(strength * SHIFT * side)
        first, last = (pictures.narrow(axis, edge, 1) for edge in (0, side - 1))
        pictures = torch.cat([*[first] * reach, pictures, *[last] * reach], dim=axis)
        starts.append(torch.randint(2 * reach + 1, (batch,), device=pictures.device))
    windows = pictures.unfold(1, height, 1).unfold(2, width, 1).movedim(3, -1)
    return windows[torch.arange(batch, device=pictures.device), *starts]


def tinted(pictures: Tensor, strength: float) -> Tensor:
    """Each of (batch, 3, height, width), in place, as under a light of another strength and hue."""
    batch, _, _, width = pictures.shape
    changes = strength * TINT * (2 * torch.rand(batch, 4, device=pictures.device) - 1)
    gains = 1 + changes[:, :1] + changes[:, 1:] / 2
    # Spelt out along a row, since a loop over three channels at a time is several times slower.
    return pictures.mul_(gains[:, None, None].repeat(1, 1, width, 1).permute(0, 3, 1, 2))


def unsettled(features: Tensor, strength: float) -> Tensor:
    """Each history of (batch, history, feature), moved a little, and often slowed or stopped.

    People pause, and a network that is trained for long learns that what stands still stays still.
    Then it never gets going again. This shows it standing still where the demonstrator moved on.
    """
    latest = features[:, -1:]
    chance = torch.rand(len(features), 1, 1, device=features.device)
    slowing = (strength * (1.4 - 2.5 * chance)).clamp_(0, 1)
    return features.lerp(latest, slowing) + strength * BLUR * torch.randn_like(latest)
