"""One call of `Policy.act` as a pure function of tensors, which is what an ONNX graph must be."""

import math

import torch
from torch import Tensor, nn

from imitate.policy.network import Network


class Step(nn.Module):
    """What `ChunkActor` does, with all that it remembers of a world in one row of `memory`.

    A row is zeros when an episode begins. Then it holds the number of actions taken from the
    current chunk, that chunk, and each vector's earlier values. The network runs at every step,
    though only every `execute`th chunk is kept, since many runtimes have no branches.
    """

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        spec, shape = network.spec, network.architecture
        self._vectors = [name for name in spec.observations if name not in shape.cameras]
        earlier = shape.history - 1
        self._parts = [(1, 1), (shape.chunk, spec.action.size)]
        self._parts += [(earlier, spec.observations[n].size) for n in self._vectors if earlier]
        self.memory_size = sum(map(math.prod, self._parts))

    def forward(self, observations: list[Tensor], memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Observations in the Spec's order, to the action, the next memory and which are valid."""
        spec, shape = self.network.spec, self.network.architecture
        pieces = memory.split([math.prod(part) for part in self._parts], dim=1)
        taken, chunk, *pasts = (p.reshape(-1, *s) for p, s in zip(pieces, self._parts, strict=True))
        is_first, position = taken == 0, taken * (taken < shape.execute)

        seen = dict(zip(spec.observations, observations, strict=True))
        for name in self._vectors:
            seen[name] = seen[name].float().reshape(-1, 1, spec.observations[name].size)
        valid = self._is_finite(seen, memory)
        for name, past in zip(self._vectors, pasts, strict=False):
            seen[name] = torch.cat([torch.where(is_first, seen[name], past), seen[name]], dim=1)
        fresh = self.network(seen)
        if shape.blend:
            fresh = torch.where(is_first, fresh, self.network.joined(chunk, fresh))
        chunk = torch.where(position == 0, fresh, chunk)

        action = chunk.gather(1, position.long().expand(-1, 1, spec.action.size))[:, 0]
        kept = [position + 1, chunk, *(seen[name][:, 1:] for name in self._vectors if pasts)]
        following = torch.cat([part.flatten(1) for part in kept], dim=1)
        return self._typed(action, valid), torch.where(valid[:, None], following, memory), valid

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
