"""What has to be measured before any learning: the scales and limits of a correction."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch

from imitate.core.env import Start
from imitate.core.episode import Episode
from imitate.core.spec import Array, Arrays, Spec
from imitate.finetuning.arena import Arena
from imitate.finetuning.demonstrations import experience_of, replayed
from imitate.finetuning.experience import Experience, joined
from imitate.finetuning.learner import Groundwork, tensors
from imitate.policy.architecture import Architecture
from imitate.policy.correction import Correction
from imitate.policy.inputs import Input
from imitate.policy.normaliser import Normaliser

MARGIN = 0.25
"""How far actions may go beyond those that were demonstrated, as a share of their range."""
STEPS_OF_CHANGE = 3


def lay(
    arena: Arena, architecture: Architecture, episodes: Sequence[Episode], starts: Iterable[Start]
) -> Groundwork:
    """`architecture` is the correction's. The starting policy plays once from each start."""
    first = arena.play(_unchanged, starts)
    demonstrated = experience_of(episodes, arena, arena.spec) if episodes else None
    again, waypoints = replayed(episodes, arena)
    sample = joined([demonstrated, first]) if demonstrated else first

    correction = Correction(arena.spec, architecture, first.insights.shape[1])
    limits = _limits(demonstrated or first, arena.env.spec, whole=bool(correction.choices))
    correction.low, correction.high, correction.scale = (torch.tensor(v).float() for v in limits)
    correction.fit(
        tensors(sample.observations), *map(torch.from_numpy, (sample.proposals, sample.insights))
    )
    privileged = _privileged(arena.env.spec, architecture)
    if privileged:
        whole = joined([again, first]) if again else first
        privileged.fit(tensors(whole.observations), torch.arange(len(whole)))
    return Groundwork(arena, correction, privileged, first, demonstrated, again, waypoints)


def _unchanged(
    worlds: Array, vectors: Arrays, proposals: Array, insights: Array
) -> tuple[Array, Array]:
    return proposals, np.zeros_like(proposals)


def _limits(shown: Experience, spec: Spec, *, whole: bool) -> tuple[Array, Array, Array]:
    """The lowest and highest actions, and the size of a correction that would matter.

    A target for a position ranges widely but moves little at a step, and it is the step that counts.
    """
    lowest, highest = (bound.ravel() for bound in spec.action.bounds())
    actions = shown.actions[shown.steps]
    changes = np.diff(shown.actions, axis=0)[shown.left[:-1] > 1]
    scale = actions.std(axis=0)
    if len(changes):
        # An action that differs only between episodes has no step to go by.
        stepwise = STEPS_OF_CHANGE * changes.std(axis=0)
        scale = np.where(stepwise > 0, np.minimum(scale, stepwise), scale)
    if whole:
        return lowest, highest, scale
    # The policy's own range is included, so that a correction of 0 changes nothing.
    seen = np.concatenate([actions, shown.proposals])
    margin = MARGIN * np.ptp(seen, axis=0)
    low, high = seen.min(axis=0) - margin, seen.max(axis=0) + margin
    return low.clip(lowest, highest), high.clip(lowest, highest), scale


def _privileged(spec: Spec, architecture: Architecture) -> Normaliser | None:
    vectors = [Input(n, 0, f.size) for n, f in spec.observations.items() if f.kind != "image"]
    hidden = tuple(v for v in vectors if v.stop and not v.is_within(architecture.inputs))
    if not hidden:
        return None
    plain = replace(
        architecture, inputs=hidden, differences=(), angles=(), quaternions=(), bearings=()
    )
    return Normaliser(spec, plain)
