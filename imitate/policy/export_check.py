"""Plays the same episodes with a network and with its ONNX model, and compares their actions."""

import copy
import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnxruntime
import torch

from imitate.core.errors import InputError
from imitate.core.spec import Array, Arrays
from imitate.policy.chunk_actor import ChunkActor
from imitate.policy.corrected import Corrected, Layer
from imitate.policy.export import cure
from imitate.policy.export_step import Step
from imitate.policy.export_trials import draw_episodes
from imitate.policy.network import Network

BATCH_SIZES, CAMERA_BATCH_SIZES = (1, 3, 64), (1, 4)
TOLERANCE = 1e-4
"""Of the demonstrated range of each action component."""
JITTER = 1e-5
"""Relative. Somewhat more than the rounding by which two runtimes' sums differ."""
JITTERED_COPIES = 24


@dataclass(frozen=True)
class Agreement:
    actions: int
    ties: int
    """Actions that differ only because rounding decided between equally likely ones."""
    max_error: float
    """Over all the others, in the action's own units."""


def check(network: Network, model: bytes, layers: Sequence[Layer] = ()) -> Agreement:
    """Refuse a model that does not act as `network` does, with any corrections."""
    random = np.random.default_rng(0)
    sizes = CAMERA_BATCH_SIZES if network.cameras else BATCH_SIZES
    episodes = [draw_episodes(network, size, random) for size in sizes]
    try:
        session = _session(model)
        theirs = np.concatenate([_play_model(session, steps) for steps in episodes])
    except Exception as error:  # onnxruntime's errors have no base of their own.
        raise InputError(
            f"onnxruntime cannot run the model, so it was not saved: {error}\n{cure()}"
        ) from error
    ours = np.concatenate([_play(network, layers, steps) for steps in episodes])
    errors = np.abs(theirs - ours)
    differs = ~(errors <= _allowed(network, layers)).all(axis=1)
    if differs.all() or (differs.any() and not _are_ties(network, layers, episodes, ours, theirs)):
        raise InputError(
            f"the ONNX model acts differently in {differs.sum():,} of {len(ours):,} trials, by "
            f"up to {errors.max():.2g}, so it was not saved. {cure()}"
        )
    return Agreement(len(ours), int(differs.sum()), float(errors[~differs].max()))


def _session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # By default it starts a thread on every core of the machine, whoever's they are.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # Or it would print each error as well as raising it.
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _play_model(session: onnxruntime.InferenceSession, steps: list[Arrays]) -> Array:
    slot, size = session.get_inputs()[-1], _worlds(steps).size
    memory, actions = np.zeros((size, slot.shape[1]), np.float32), []
    for observations in steps:
        action, memory, _ = session.run(None, observations | {slot.name: memory})
        actions.append(action.reshape(size, -1))
    return np.concatenate(actions, dtype=float)


def _play(network: Network, layers: Sequence[Layer], steps: list[Arrays]) -> Array:
    worlds = _worlds(steps)
    make_actor = Corrected(network.spec, functools.partial(ChunkActor, network), tuple(layers))
    actor = make_actor(len(worlds), sample=False, batched=len(worlds) > 1)
    actor.reset(worlds, worlds.tolist())
    actions = [actor.decide(worlds, observations).actions for observations in steps]
    return np.reshape(actions, (-1, network.spec.action.size)).astype(float)


def _worlds(steps: list[Arrays]) -> Array:
    return np.arange(len(next(iter(steps[0].values()))))


def _allowed(network: Network, layers: Sequence[Layer]) -> Array:
    """For each action component. A class has to be the very same."""
    low, high = network.codec.low.numpy(), network.codec.high.numpy()
    allowed = np.zeros(network.spec.action.size)
    rounding = 4 * np.spacing(np.maximum(-low, high))
    allowed[network.architecture.continuous_columns] = TOLERANCE * (high - low) + rounding
    for correction in (layer.correction for layer in layers if not layer.correction.choices):
        allowed = np.maximum(allowed, TOLERANCE * (correction.high - correction.low).numpy())
    return allowed


def _are_ties(
    network: Network,
    layers: Sequence[Layer],
    episodes: list[list[Arrays]],
    ours: Array,
    theirs: Array,
) -> bool:
    """Whether varying the last digits of its weights moves the network's own actions as far.

    That happens only where it all but ties between two classes, bins or components.
    """
    generator, jittered = torch.Generator().manual_seed(0), copy.deepcopy((network, layers))
    low, high, allowed = ours, ours, _allowed(network, layers)
    weights = list(
        zip(Step(*jittered).parameters(), Step(network, layers).parameters(), strict=True)
    )
    for _ in range(JITTERED_COPIES):
        for varied, exact in weights:
            varied.data = exact.data * (1 + JITTER * torch.randn(exact.shape, generator=generator))
        actions = np.concatenate([_play(*jittered, steps) for steps in episodes])
        low, high = np.minimum(low, actions), np.maximum(high, actions)
        if ((low - allowed <= theirs) & (theirs <= high + allowed)).all():
            return True
    return False
