"""Which of a module's parameters take which kind of step."""

from collections.abc import Sequence

from torch import Tensor, nn

from imitate.learn.adamw import AdamW
from imitate.learn.muon import Muon


class Optimiser:
    """Muon for the matrices within submodules whose `orthogonal` is True; AdamW for the rest."""

    def __init__(self, module: nn.Module, weight_decay: float) -> None:
        hidden = dict.fromkeys(
            parameter
            for part in module.modules()
            if getattr(part, "orthogonal", False)
            for parameter in part.parameters()
            if parameter.ndim > 1 and parameter.requires_grad
        )
        self._muon = Muon(list(hidden), weight_decay)
        self._adamw = AdamW(module, weight_decay, skipping=hidden)
        self.parameters = self._muon.parameters + self._adamw.parameters

    def state(self) -> list[Tensor]:
        return self._muon.state() + self._adamw.state()

    def descend(self, gradients: Sequence[Tensor], rate: Tensor) -> None:
        """`gradients` are those of `parameters`. `rate` is on their device."""
        hidden = len(self._muon.parameters)
        self._muon.descend(gradients[:hidden], rate)
        self._adamw.descend(gradients[hidden:], rate)
