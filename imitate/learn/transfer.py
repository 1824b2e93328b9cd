"""Starts a network from whatever of its parent's fits it, by name and by meaning."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from imitate.core.errors import InputError
from imitate.core.progress import counted
from imitate.core.spec import conflicts
from imitate.learn.demonstrations import Demonstrations
from imitate.learn.kinship import same_features
from imitate.learn.parent import Parent
from imitate.learn.settings import TrainSettings
from imitate.policy.encoder import Pretrained
from imitate.policy.network import Network
from imitate.policy.normaliser import MOST_DEVIATIONS
from imitate.policy.stored import restore_network

HEAD_FIELDS = ("head", "chunk", "classes", "anchors", "action_angles", "action_quaternions")
MOST_CUT_OFF = 0.05
"""The share of the new steps in which a feature may lie beyond the parent's scale, and keep it."""


class Transfer:
    """Changes `network`, whose statistics are already fitted to the `sample` of `data`.

    An input that the parent did not use gets weights of zero, and so changes nothing at first.
    """

    def __init__(
        self,
        parent: Parent,
        network: Network,
        data: Demonstrations,
        sample: Demonstrations,
        settings: TrainSettings,
    ) -> None:
        try:
            self._old, self._new = restore_network(parent.header, parent.tensors), network
        except InputError as error:
            raise InputError(f"{parent.path}: {error}") from None
        self._name = parent.path.name
        self._parts: dict[str, bool] = {}
        """Whether each was kept."""
        self._rescaled: list[str] = []
        self.encoders: list[nn.Module] = []
        """Those that have the parent's weights."""
        self._echoes = () if settings.keep_echoes else parent.header.origin.echoes
        with torch.no_grad():
            unconnected = [*self._carry_inputs(sample), *self._carry_cameras(data, settings)]
            # If the trunk is fed nothing that it knows, there is no behaviour to protect.
            for weights in unconnected if any(self._parts.values()) else ():
                weights.zero_()
            self._parts["the trunk"] = _copied(self._old.trunk, network.trunk)
            self._parts["the head"] = self._carry_head(data)

    def left_out(self, constants: list[str], echoes: list[str]) -> tuple[list[str], list[str]]:
        """Those found in the new data that the parent did not use, with its own echoes."""
        gains = zip(self._new.normaliser.names, self._new.normaliser.gain.tolist(), strict=False)
        unused, echoing = [name for name, gain in gains if not gain], {*echoes, *self._echoes}
        constant = set(constants) - echoing
        return [n for n in unused if n in constant], [n for n in unused if n in echoing]

    def lines(self) -> Iterator[str]:
        yield f"kept       of {self._name}: {', '.join(p for p, k in self._parts.items() if k)}"
        if fresh := [part for part, is_kept in self._parts.items() if not is_kept]:
            yield f"fresh      {', '.join(fresh)}"
        if self._rescaled:
            count, first = counted(len(self._rescaled), "feature"), self._rescaled[0]
            yield f"rescaled   {count} far outside the parent's range, starting with {first}"

    def _carry_inputs(self, sample: Demonstrations) -> list[Tensor]:
        """Returns the weights that hold nothing of the parent's, as `_carry_cameras` does."""
        old, new = self._old, self._new
        if not new.entry:
            return []
        ours, theirs = same_features(new, old)
        names = new.normaliser.names
        new.normaliser.gain[[place for place, name in enumerate(names) if name in self._echoes]] = 0
        unknown = new.normaliser.size - len(ours)
        if unknown:
            self._parts[f"the weights of {counted(unknown, 'new feature')}"] = False
        if not (old.entry and len(ours)):
            return [new.entry.weight, new.entry.bias]
        self._parts[f"the weights of {counted(len(ours), 'feature')}"] = True

        steps = min(old.architecture.history, new.architecture.history)
        weights = old.input_weights().view(old.architecture.width, -1, old.normaliser.size)
        weights = weights[:, -steps:, theirs]
        slopes, offsets = self._carry_statistics(sample, ours, theirs, steps)
        live = new.input_weights().view(new.architecture.width, -1, new.normaliser.size)
        live.zero_()[:, -steps:, ours] = weights * slopes
        new.entry.bias.copy_(old.entry.bias + weights[:, -1] @ offsets)
        return []

    def _carry_statistics(
        self, sample: Demonstrations, ours: Tensor, theirs: Tensor, steps: int
    ) -> tuple[Tensor, Tensor]:
        """Returns the line from each of our features to the parent's, with a slope for each step.

        It is the identity where the parent's scale is kept, and zero where it ignored a feature.
        """
        old, new = self._old.normaliser, self._new.normaliser
        observations = {name: torch.from_numpy(v) for name, v in sample.observations.items()}
        mean, gain, fitted = new.mean[ours], new.gain[ours], new(observations)[:, ours]
        new.mean[ours], new.gain[ours] = old.mean[theirs], old.gain[theirs]
        inherited = new(observations)[:, ours]
        is_far = (inherited.abs() >= MOST_DEVIATIONS).float().mean(dim=0) > MOST_CUT_OFF
        is_far &= gain > 0
        is_kept = (old.gain[theirs] > 0) & ~is_far
        new.mean[ours[~is_kept]], new.gain[ours[~is_kept]] = mean[~is_kept], gain[~is_kept]
        self._rescaled = [new.names[place] for place in ours[is_far].tolist()]

        # Changes are measured in standardised features, so they follow the choice of scale.
        new.change_gain[:, ours] *= torch.where(is_kept, gain / old.gain[theirs], 1)
        slopes = torch.zeros(steps, len(ours))
        for back in range(1, steps):
            known = is_kept & (old.change_gain[-back, theirs] > 0)
            new.change_gain[-back, ours[known]] = old.change_gain[-back, theirs[known]]
            slopes[-1 - back] = known
        slopes[-1] = torch.where(is_kept, 1, (inherited * fitted).mean(dim=0))
        return slopes, torch.where(is_kept, 0, inherited.mean(dim=0))

    def _carry_cameras(self, data: Demonstrations, settings: TrainSettings) -> list[Tensor]:
        old, new = self._old.cameras, self._new.cameras
        if not new:
            return []
        new.fit([torch.from_numpy(data.pictures[name]) for name in new.names])
        is_alike = self._old.architecture.encoder == self._new.architecture.encoder
        known, unconnected = old.parts() if old and is_alike else {}, []
        for place, (name, (encoder, weights, usual)) in enumerate(new.parts().items()):
            # What was pretrained suits any camera, so none needs a download.
            stand_ins = known.values() if isinstance(encoder, Pretrained) else ()
            sources = [known[name]] if name in known else stand_ins
            if encoder not in self.encoders and any(_copied(own, encoder) for own, *_ in sources):
                self.encoders.append(encoder)
            is_kept = encoder in self.encoders
            self._parts[f"the encoder for {name}"] = is_kept
            if old and is_kept and name in known and known[name].weights.shape == weights.shape:
                weights.copy_(known[name].weights)
                usual.copy_(known[name].usual)
                if data.pictures[name].dtype != np.uint8:
                    new.white[place] = old.white[old.names.index(name)]
            else:
                unconnected.append(weights)
        if settings.weights and len(self.encoders) == len(new.encoders):
            raise InputError(
                f"the encoder's weights come from {self._name}. Leave out --weights, or --init."
            )
        return unconnected

    def _carry_head(self, data: Demonstrations) -> bool:
        """With the codec that gives its outputs their meaning, but a range that allows `data`."""
        old, new = self._old, self._new
        assert isinstance(old.head, nn.Module)
        assert isinstance(new.head, nn.Module)
        if (
            conflicts(replace(old.spec, observations={}, rate=None), new.spec)
            or any(
                getattr(old.architecture, f) != getattr(new.architecture, f) for f in HEAD_FIELDS
            )
            or not _copied(old.head, new.head)
        ):
            return False
        codec = new.codec
        fitted = codec.deviation.clone()
        codec.load_state_dict(old.codec.state_dict())
        codec.deviation.copy_(codec.deviation.where(codec.deviation > 0, fitted))
        for actions in torch.from_numpy(data.actions).split(2**16):
            quantities = codec.arrange(actions)[:, : len(codec.low)]
            codec.low.copy_(codec.low.minimum(quantities.amin(dim=0)))
            codec.high.copy_(codec.high.maximum(quantities.amax(dim=0)))
        return True


def _copied(source: nn.Module, target: nn.Module) -> bool:
    """All of its tensors, or if any would not fit, none."""
    theirs, ours = ({n: t.shape for n, t in m.state_dict().items()} for m in (source, target))
    if theirs == ours:
        target.load_state_dict(source.state_dict())
    return theirs == ours
