"""Gymnasium's spaces as Features, and back."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

from imitate.core.errors import InputError
from imitate.core.nesting import leaves
from imitate.core.spec import SINGLE_OBSERVATION, ActionGroup, Array, Feature, Spec


def describe(observations: Space[Any], actions: Space[Any], rate: float | None) -> Spec:
    """A nested action becomes one flat vector, with a group for each of its parts."""
    observed = {name: _feature(space) for name, space in leaves(_nest(observations)).items()}
    if not isinstance(actions, spaces.Dict | spaces.Tuple):
        return Spec(observed, _feature(actions), rate=rate)
    groups: list[ActionGroup] = []
    bounds = []
    for name, space in leaves(_nest(actions)).items():
        part, start = _feature(space), groups[-1].stop if groups else 0
        groups.append(ActionGroup(name, start, start + part.size))
        bounds.append(np.reshape(part.bounds(), (2, -1)))
    low, high = np.hstack(bounds)
    action = Feature("vector", low.shape, "float32", _finite(low), _finite(high))
    return Spec(observed, action, tuple(groups), rate)


def to_member(space: Space[Any], action: Array) -> Any:
    """An action in the shape that `describe` gave, as the member of `space` it stands for."""
    values = iter(action.flat)

    def fill(part: Space[Any]) -> Any:
        if isinstance(part, spaces.Dict):
            return {key: fill(child) for key, child in part.items()}
        if isinstance(part, spaces.Tuple):
            return tuple(fill(child) for child in part)
        assert part.shape is not None
        numbers = np.fromiter(values, np.float64, count=int(np.prod(part.shape)))
        whole = np.dtype(part.dtype).kind != "f"
        member = (numbers.round() if whole else numbers).astype(part.dtype).reshape(part.shape)
        return int(member) if isinstance(part, spaces.Discrete) else member

    return fill(space)


def named_parts(space: Space[Any], member: Any) -> dict[str, Any]:
    """The arrays in a member of `space`, under the names that `describe` gave them."""

    # The space says what nests: a Tuple's member may be a list, and a Box's a tuple.
    def nest(part: Space[Any], value: Any) -> Any:
        if isinstance(part, spaces.Dict):
            return {key: nest(child, value[key]) for key, child in part.items()}
        if isinstance(part, spaces.Tuple):
            return tuple(map(nest, part, value))
        return np.asarray(value)

    return leaves(nest(space, member))


def to_space(feature: Feature) -> Space[Any]:
    low, high = feature.bounds()
    if feature.kind == "discrete" and feature.shape == ():
        return spaces.Discrete(int(high - low) + 1, start=int(low))
    if feature.kind == "discrete":
        return spaces.MultiDiscrete((high - low + 1).astype(int), start=low.astype(int))
    if feature.kind == "image":
        return spaces.Box(0, 255, feature.shape, np.uint8)
    dtype = np.dtype(feature.dtype).type
    if np.issubdtype(dtype, np.integer):  # Infinity has no whole value to be cast to.
        widest = np.iinfo(feature.dtype)
        low, high = np.clip([low, high], widest.min, np.nextafter(widest.max + 1.0, 0))
    return spaces.Box(low.astype(dtype), high.astype(dtype), dtype=dtype)


def to_observation_space(spec: Spec) -> Space[Any]:
    parts = {name: to_space(feature) for name, feature in spec.observations.items()}
    return parts[SINGLE_OBSERVATION] if list(parts) == [SINGLE_OBSERVATION] else spaces.Dict(parts)


def _nest(space: Space[Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _nest(child) for key, child in space.items()}
    return tuple(map(_nest, space)) if isinstance(space, spaces.Tuple) else space


def _feature(space: Space[Any]) -> Feature:
    shape, dtype = tuple(map(int, space.shape or ())), str(space.dtype)
    match space:
        case spaces.Box() if dtype == "uint8" and len(shape) >= 2 and space.high.min() == 255:
            return Feature("image", shape, dtype)
        case spaces.Box():
            return Feature("vector", shape, dtype, _finite(space.low), _finite(space.high))
        case spaces.Discrete():
            low, high = space.start, space.start + space.n - 1
        case spaces.MultiDiscrete():
            low, high = space.start, space.start + space.nvec - 1
        case spaces.MultiBinary():
            low, high = np.zeros(shape), np.ones(shape)
        case _:
            raise InputError(
                f"the space {space} is not an array of numbers. Register the environment with a "
                "wrapper that leaves only Box, Discrete, MultiDiscrete and MultiBinary spaces."
            )
    return Feature("discrete", shape, dtype, _finite(low), _finite(high))


def _finite(bound: Any) -> tuple[float | None, ...] | None:
    values = tuple(float(value) if np.isfinite(value) else None for value in np.ravel(bound))
    return values if any(value is not None for value in values) else None
