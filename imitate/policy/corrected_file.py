"""Fine-tuned policies in policy files: the kind "corrected". See docs/policies.md."""

from dataclasses import dataclass
from pathlib import Path

import torch

from imitate.core import schema
from imitate.core.errors import InputError, require_between
from imitate.core.spec import Arrays
from imitate.policy.architecture import LIMITS, Architecture
from imitate.policy.condition import tasks_of, without_condition
from imitate.policy.corrected import Layer
from imitate.policy.correction import Correction
from imitate.policy.file import Header, Origin, write_policy

KIND = "corrected"
BASE = "base."
MOST_LAYERS = 4
"""For each task. Every one of them takes time at every step."""


@dataclass(frozen=True)
class LayerSettings:
    architecture: Architecture
    insights: int
    task: str | None = None

    def __post_init__(self) -> None:
        require_between("insights", self.insights, 0, LIMITS["width"])


@dataclass(frozen=True)
class Settings:
    base: Header
    """Of the policy that proposes the actions. Its tensors' names begin with `BASE`."""
    corrections: tuple[LayerSettings, ...]
    """In the order in which they act. Their tensors' names begin with their index."""

    def __post_init__(self) -> None:
        most = MOST_LAYERS * max(1, len(tasks_of(self.base.spec)))
        require_between("the number of corrections", len(self.corrections), 1, most)
        if self.base.kind == KIND:
            raise InputError("its base is a corrected policy too. Copy the file again.")


@dataclass(frozen=True)
class Stack:
    """A policy of any kind, as its base and the layers over that. Most have none."""

    base: Header
    tensors: Arrays
    layers: tuple[Layer, ...] = ()


def save(path: Path, stack: Stack, origin: Origin) -> None:
    tensors = {BASE + name: values for name, values in stack.tensors.items()}
    for index, layer in enumerate(stack.layers):
        weights = layer.correction.state_dict().items()
        tensors |= {f"{index}.{name}": tensor.contiguous().numpy() for name, tensor in weights}
    corrections = tuple(
        LayerSettings(layer.correction.architecture, layer.correction.insights, layer.task)
        for layer in stack.layers
    )
    settings = schema.plain(Settings(stack.base, corrections))
    write_policy(path, Header(KIND, stack.base.spec, settings, origin), tensors)


def unstack(header: Header, tensors: Arrays) -> Stack:
    if header.kind != KIND:
        return Stack(header, tensors)
    settings = schema.parse(Settings, header.settings, "its settings")
    try:
        layers = tuple(
            _layer(settings.base, own, with_prefix(tensors, f"{index}."))
            for index, own in enumerate(settings.corrections)
        )
    except (RuntimeError, LookupError, ValueError):
        layers = ()
    if not layers or header.spec != settings.base.spec:
        raise InputError("its weights and settings disagree. Copy it again, or fine-tune anew.")
    return Stack(settings.base, with_prefix(tensors, BASE), layers)


def with_prefix(tensors: Arrays, prefix: str) -> Arrays:
    """Those whose names begin so, under the rest of their names."""
    return {name.removeprefix(prefix): v for name, v in tensors.items() if name.startswith(prefix)}


def _layer(base: Header, settings: LayerSettings, tensors: Arrays) -> Layer:
    shown = base.settings["width"] if base.kind == "network" and base.settings.get("cameras") else 0
    if settings.task not in (tasks_of(base.spec) or [None]) or settings.insights not in (0, shown):
        raise ValueError(settings)
    # Building a network draws random weights, which must not disturb the caller's stream.
    with torch.random.fork_rng(devices=[]):
        spec = without_condition(base.spec)
        correction = Correction(spec, settings.architecture, settings.insights)
    correction.load_state_dict({name: torch.tensor(values) for name, values in tensors.items()})
    return Layer(correction.eval(), settings.task)
