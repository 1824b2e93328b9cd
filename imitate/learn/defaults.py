"""Chooses every setting that the user left open, from the data alone."""

import itertools
from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np

from imitate.core.errors import InputError
from imitate.core.spec import Spec
from imitate.learn import geometry
from imitate.learn.demonstrations import Demonstrations
from imitate.learn.mixing import ROBOT_SHARE
from imitate.learn.pace import pace
from imitate.learn.parent import Parent
from imitate.learn.recipe import Recipe
from imitate.learn.settings import NO_ENCODER, TrainSettings
from imitate.policy.architecture import IMAGE_SIZE, Architecture
from imitate.policy.condition import CONDITION

Value = TypeVar("Value")
MOST_CLASSES = 1024
MOST_DIFFERENCES = 6
LONGEST_CHUNK = 16
MOST_PLAIN_STEPS = 20_000
BLEND = 1
COOLDOWN_PASSES = 20


def resolve(
    given: TrainSettings, data: Demonstrations, parent: Parent | None = None
) -> tuple[TrainSettings, Architecture, Recipe]:
    """Settings that would repeat this run whatever the defaults become, and what they stand for."""
    architecture = (
        parent.design(given, data, _architecture) if parent else _architecture(given, data)
    )
    recipe = _recipe(given, data, architecture)
    if parent and given.learning_rate is None:
        recipe = replace(
            recipe, learning_rate=pace(parent, recipe.learning_rate, architecture, data)
        )
    obs = [
        *data.pictures,
        *(chosen.text(data.spec) for chosen in data.inputs if chosen.name != CONDITION),
    ]
    values: dict[str, Any] = vars(given) | vars(architecture) | vars(recipe)
    values |= {"obs": ",".join(obs), "relative": bool(architecture.anchors)}
    values["keep_echoes"] = _or(given.keep_echoes, given.sparsity == 0)
    values["init"] = parent.pinned() if parent else None
    overfits = not given.frozen if data.pictures else architecture.trunk == "residual"
    values["augmentation"] = _or(given.augmentation, float(overfits))
    values["robot_share"] = _or(given.robot_share, ROBOT_SHARE if any(data.from_robot) else None)
    if not data.pictures:
        values |= dict.fromkeys(("encoder", "image_size", "weights"))
    settings = TrainSettings(**{field.name: values[field.name] for field in fields(TrainSettings)})
    return settings, architecture, recipe


def _architecture(given: TrainSettings, data: Demonstrations) -> Architecture:
    if not data.pictures and (given.frozen or (given.encoder or NO_ENCODER).lower() != NO_ENCODER):
        raise InputError("no camera is used, so there is nothing to encode. Leave out --encoder.")
    sample = data.sample()
    angles, quaternions = geometry.observed_rotations(sample)
    action_angles, action_quaternions = geometry.action_rotations(sample)
    turning = {first + place for first in action_quaternions for place in range(4)}
    classes = tuple(() if i in turning else few for i, few in enumerate(_classes(data, sample)))
    continuous = [i for i, few in enumerate(classes) if not few and i not in turning]
    action_angles = tuple(angle for angle in action_angles if angle in continuous)
    targets = geometry.find_anchors(sample, continuous, action_angles)
    if given.relative and not targets:
        raise InputError(
            "no observation follows the action, so there is nothing for it to be relative to. "
            "Add the robot's position with --obs, or leave out --relative."
        )
    anchors = () if given.relative is False else targets
    is_discrete = all(classes)
    is_demanding = data.pictures or targets or len(data.actions) > MOST_PLAIN_STEPS
    trunk = given.trunk or ("residual" if is_demanding else "plain")
    usual_head = "softmax" if is_discrete else "flow" if trunk == "residual" else "mixture"
    chunk = _or(given.chunk, max(1 if is_discrete else _chunk(sample), given.execute or 1))
    execute = _or(given.execute, max(1, chunk // 2 if trunk == "plain" else round(3 * chunk / 8)))
    return Architecture(
        inputs=data.inputs,
        differences=_differences(sample),
        # A robot that chases targets has momentum, which one step does not show.
        history=_or(given.history, 2 if targets else 1),
        chunk=chunk,
        execute=execute,
        width=_or(given.width, 128),
        depth=_or(given.depth, 3 if trunk == "plain" else 4),
        head=_or(given.head, usual_head).lower(),
        components=_or(given.components, 4),
        classes=classes,
        trunk=trunk,
        cameras=tuple(data.pictures),
        encoder=_or(given.encoder, "small").lower(),
        image_size=_or(given.image_size, IMAGE_SIZE),
        angles=angles,
        quaternions=quaternions,
        bearings=geometry.find_bearings(sample, angles, anchors),
        action_angles=action_angles,
        action_quaternions=action_quaternions,
        anchors=anchors,
        blend=_or(given.blend, max(0, min(BLEND, execute, chunk - execute)) if targets else 0),
    )


def _recipe(given: TrainSettings, data: Demonstrations, architecture: Architecture) -> Recipe:
    steps, is_plain = len(data.actions), architecture.trunk == "plain"
    # Large batches are the cheapest by the step, but little data needs the noise of small ones.
    is_little = steps < 2500
    if data.pictures and not given.frozen:
        batch_size, rate, effort = 64, 0.003, 35
    elif is_plain:
        batch_size = _or(given.batch_size, 128 if is_little else 1024)
        rate, effort = 0.006 * (batch_size / 128) ** 0.25 * 128 / max(architecture.width, 128), 21
    else:
        batch_size, rate, effort = 128 if is_little else 512, 0.005, 35
    # More data earns more updates, but fewer passes over it.
    updates = 3600 if is_little and is_plain else int(round(effort * max(steps, 2500) ** 0.5, -2))
    # At the peak, decay makes a network forget; it learns by heart only as the rate falls.
    passes = round(COOLDOWN_PASSES * steps / _or(given.batch_size, batch_size), -2)
    cooldown = 0 if is_plain or data.pictures else max(1000, int(passes))
    return Recipe(
        updates=given.updates if given.minutes else _or(given.updates, updates),
        minutes=given.minutes,
        batch_size=_or(given.batch_size, batch_size),
        learning_rate=_or(given.learning_rate, float(f"{rate:.2g}")),
        cooldown=_or(given.cooldown, cooldown),
        weight_decay=_or(given.weight_decay, 0.1 if is_plain else 0.3),
        sparsity=_or(given.sparsity, 0.3 if is_plain else 0.0),
        held_out=_or(given.held_out, 0.05 if data.episodes.max() + 1 >= 10 else 0.0),
        seed=_or(given.seed, 0),
        averaging=_or(given.averaging, 0.0),
        clipping=_or(given.clipping, 0.0),
        eager=given.eager,
    )


def policy_spec(data: Demonstrations, architecture: Architecture) -> Spec:
    """The data's Spec. Classes that a file stored as 0.0, 1.0, … are given back as integers."""
    action = data.spec.action
    is_whole = all(values and not any(v % 1 for v in values) for values in architecture.classes)
    if action.low is None and is_whole:
        return replace(data.spec, action=replace(action, dtype="int64"))
    return data.spec


def _or(given: Value | None, default: Value) -> Value:
    return default if given is None else given


def _classes(data: Demonstrations, sample: Demonstrations) -> tuple[tuple[float, ...], ...]:
    """A component is a class if the Spec says so, or if it takes only a few values many times."""
    action = data.spec.action
    # One unlabelled column of whole numbers is how files store a choice among actions.
    is_choice = action.size == 1 and action.low is None and (sample.actions % 1 == 0).all()
    # Each demonstrator may have values of their own for "open" and "closed".
    sources = max(1, len(data.sources))
    most = MOST_CLASSES if action.kind == "discrete" else 32 if is_choice else 3 * sources

    def values(column: int) -> tuple[float, ...]:
        seen = np.unique(sample.actions[:, column])
        if len(seen) <= most:
            seen = np.unique(data.actions[:, column])
        if action.kind == "discrete" and len(seen) > most:
            raise InputError(f"the action has over {most} classes. Record it as a vector.")
        is_few = len(seen) <= min(most, len(data.actions) // 2)
        return tuple(seen.tolist()) if action.kind == "discrete" or is_few else ()

    return tuple(map(values, range(action.size)))


def _chunk(sample: Demonstrations) -> int:
    """For as long as the action keeps a correlation of a half with itself.

    Chunks carry a policy through pauses, but a jumpy demonstrator is reacting at every step.
    """
    varying = sample.actions[:, np.ptp(sample.actions, axis=0) > 0].astype(float)
    for steps in range(1, LONGEST_CHUNK + 1):
        rows = np.flatnonzero(sample.shifted(steps) == np.arange(len(varying)) + steps)
        change = varying[rows + steps] - varying[rows]
        if not change.size or np.median((change**2).mean(axis=0) / varying.var(axis=0)) > 1:
            return max(1, steps - 1)
    return LONGEST_CHUNK


def _differences(sample: Demonstrations) -> tuple[tuple[int, int], ...]:
    pairs = itertools.combinations(enumerate(sample.inputs), 2)
    alike = ((a, b) for (a, x), (b, y) in pairs if geometry.share_a_space(sample, x, y))
    return tuple(itertools.islice(alike, MOST_DIFFERENCES))
