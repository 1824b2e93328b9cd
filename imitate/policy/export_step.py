"""One call of `Policy.act` as a pure function of tensors, which is what an ONNX graph must be."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from imitate.policy.condition import CONDITION
from imitate.policy.corrected import Layer, corrected
from imitate.policy.network import Network


class Step(nn.Module):
    """What `ChunkActor` does, with all that it remembers of a world in one row of `memory`.

    A row is zeros when an episode begins. Then it holds the number of actions taken from the
    current chunk, that chunk, and each vector's earlier values. The network runs at every step,
    though only every `execute`th chunk is kept, since many runtimes have no branches. If
    `layers` correct a network that has cameras, the row ends with the features of that chunk.
    """

    def __init__(self, network: Network, layers: Sequence[Layer] = ()) -> None:
        super().__init__()
        self.network, self._layers = network, layers
        self.corrections = nn.ModuleList(layer.correction for layer in layers)
        spec, shape = network.spec, network.architecture
        self._vectors = [name for name in spec.observations if name not in shape.cameras]
        earlier = shape.history - 1
        self._parts = [(1, 1), (shape.chunk, spec.action.size)]
        self._parts += [(earlier, spec.observations[n].size) for n in self._vectors if earlier]
        self._has_insights = any(layer.correction.insights for layer in layers)
        self._parts += [(1, shape.width)] * self._has_insights
        self.memory_size = sum(map(math.prod, self._parts))

    def forward(self, observations: list[Tensor], memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Observations in the Spec's order, to the action, the next memory and which are valid."""
        spec, shape = self.network.spec, self.network.architecture
        pieces = memory.split([math.prod(part) for part in self._parts], dim=1)
        taken, chunk, *pasts = (p.reshape(-1, *s) for p, s in zip(pieces, self._parts, strict=True))
        insights = [pasts.pop()] if self._has_insights else []
        is_first, position = taken == 0, taken * (taken < shape.execute)

        seen = dict(zip(spec.observations, observations, strict=True))
        for name in self._vectors:
            seen[name] = seen[name].float().reshape(-1, 1, spec.observations[name].size)
        valid = self._is_finite(seen, memory)
        for name, past in zip(self._vectors, pasts, strict=False):
            seen[name] = torch.cat([torch.where(is_first, seen[name], past), seen[name]], dim=1)
        features = self.network.perceive(seen)
        fresh = self.network.chunks(features, seen)
        if shape.blend:
            fresh = torch.where(is_first, fresh, self.network.joined(chunk, fresh))
        chunk = torch.where(position == 0, fresh, chunk)
        insights = [torch.where(position == 0, features[:, None], own) for own in insights]

        action = chunk.gather(1, position.long().expand(-1, 1, spec.action.size))[:, 0]
        kept = [position + 1, chunk, *(seen[name][:, 1:] for name in self._vectors if pasts)]
        following = torch.cat([part.flatten(1) for part in kept + insights], dim=1)
        for layer in self._layers:
            shown = insights[0][:, 0] if layer.correction.insights else action[:, :0]
            action = self._corrected(layer, seen, action, shown)
        return self._typed(action, valid), torch.where(valid[:, None], following, memory), valid

    def _corrected(
        self, layer: Layer, seen: dict[str, Tensor], action: Tensor, insights: Tensor
    ) -> Tensor:
        spec = self.network.spec
        if not getattr(torch, spec.action.dtype).is_floating_point:
            action = action.round()
        vectors = {name: seen[name][:, -1] for name in self._vectors}
        own, column = corrected(layer.correction, vectors, action, insights), layer.column(spec)
        if column is None:
            return own
        return torch.where(vectors[CONDITION][:, column, None] > 0, own, action)

    def _is_finite(self, seen: dict[str, Tensor], memory: Tensor) -> Tensor:
        read = [seen[i.name][:, 0, i.columns] for i in self.network.architecture.inputs]
        return torch.cat([memory, *read], dim=1).isfinite().all(dim=1)

    def _typed(self, action: Tensor, valid: Tensor) -> Tensor:
        """A graph cannot raise an error, and a choice made from NaN looks like any other."""
        feature = self.network.spec.action
        dtype: torch.dtype = getattr(torch, feature.dtype)
        if dtype.is_floating_point:
            action = torch.where(valid[:, None], action, torch.nan)
        else:
            action = action.round()
        return action.reshape(-1, *feature.shape).to(dtype)
