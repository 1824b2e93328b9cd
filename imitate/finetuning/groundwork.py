"""What has to be measured before any learning: the scales and limits of a correction."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch

from imitate.core.env import Start
from imitate.core.episode import Episode
from imitate.core.spec import Array, Arrays, Spec
from imitate.finetuning.arena import Arena
from imitate.finetuning.demonstrations import demonstrated, replayed
from imitate.finetuning.experience import Experience, joined
from imitate.finetuning.learner import Groundwork, tensors
from imitate.finetuning.rotations import nearest
from imitate.policy.architecture import Architecture
from imitate.policy.correction import Correction
from imitate.policy.inputs import Input
from imitate.policy.normaliser import Normaliser

MARGIN = 0.25
"""How far actions may go beyond those that were demonstrated, as a share of their range."""
STEPS_OF_CHANGE = 3


def lay(
    arena: Arena,
    architecture: Architecture,
    episodes: Sequence[Episode],
    starts: Iterable[Start],
    extremes: Sequence[Array] = (),
) -> Groundwork:
    """`architecture` is the correction's. The starting policy plays once from each start.

    `extremes` are actions that enclose all that it could ever propose, where that is known.
    """
    first = arena.play(_unchanged, starts)
    shown = _aligned(demonstrated(episodes, arena), architecture) if episodes else None
    again, waypoints = replayed(episodes, arena)
    again = again and _aligned(again, architecture)
    sample = joined([shown, first]) if shown else first

    correction = Correction(arena.spec, architecture, first.insights.shape[1])
    limits = _limits(shown or first, arena.env.spec, correction, extremes)
    correction.low, correction.high, correction.scale = (torch.tensor(v).float() for v in limits)
    correction.fit(
        tensors(sample.observations), *map(torch.from_numpy, (sample.proposals, sample.insights))
    )
    privileged = _privileged(arena.env.spec, architecture)
    if privileged:
        whole = joined([again, first]) if again else first
        privileged.fit(tensors(whole.observations), torch.arange(len(whole)))
    return Groundwork(arena, correction, privileged, first, shown, again, waypoints)


def _unchanged(
    worlds: Array, vectors: Arrays, proposals: Array, insights: Array
) -> tuple[Array, Array]:
    return proposals, np.zeros_like(proposals)


def _aligned(experience: Experience, architecture: Architecture) -> Experience:
    actions = nearest(experience.actions, experience.proposals, architecture)
    return replace(experience, actions=actions)


def _limits(
    shown: Experience, spec: Spec, correction: Correction, extremes: Sequence[Array]
) -> tuple[Array, Array, Array]:
    """The lowest and highest actions, and the size of a correction that would matter.

    A target for a position ranges widely but moves little at a step, and the step is what counts.
    """
    lowest, highest = (bound.ravel() for bound in spec.action.bounds())
    actions = shown.actions[shown.steps]
    earlier, later = shown.actions[:-1], shown.actions[1:]
    changes = (nearest(later, earlier, correction.architecture) - earlier)[shown.left[:-1] > 1]
    scale = actions.std(axis=0)
    if len(changes):
        # An action that differs only between episodes has no step to go by.
        stepwise = STEPS_OF_CHANGE * changes.std(axis=0)
        scale = np.where(stepwise > 0, np.minimum(scale, stepwise), scale)
    if correction.choices:
        return lowest, highest, scale
    seen = np.concatenate([actions, shown.proposals])
    margin = MARGIN * np.ptp(seen, axis=0)
    # Even where the policy has not been seen to go, a correction of 0 must change nothing.
    ends = np.stack([seen.min(axis=0) - margin, seen.max(axis=0) + margin, *extremes])
    low, high = ends.min(axis=0), ends.max(axis=0)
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
