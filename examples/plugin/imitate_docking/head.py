"""Plain regression, with a loss that forgives the odd wild action."""

from torch import Tensor, nn
from torch.nn.functional import huber_loss

from imitate import InputError
from imitate.policy.architecture import Architecture


class HuberHead(nn.Module):
    objective = "Huber loss: squared near the demonstrated action, and linear far from it"
    noise_size = 0

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        if columns := architecture.class_columns:
            raise InputError(
                f"the huber head is for continuous actions, but action component {columns[0]} is "
                "discrete. Use --head mixture."
            )
        self._shape = (architecture.chunk, len(architecture.continuous_columns))
        self.output = nn.Linear(architecture.width, self._shape[0] * self._shape[1])

    def loss(self, features: Tensor, codes: Tensor) -> Tensor:
        # Codes are standardised, so one threshold suits every robot.
        return huber_loss(self.mode(features), codes, delta=0.1)

    def mode(self, features: Tensor) -> Tensor:
        return self.output(features).view(-1, *self._shape)

    def sample(self, features: Tensor, noise: Tensor) -> Tensor:
        return self.mode(features)
