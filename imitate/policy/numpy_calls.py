"""Some of torch's calls, made through NumPy on the same memory, where starting one costs less."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from torch import Tensor

from imitate.core.spec import Array

Call = Callable[[], object]

UFUNCS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "matmul": np.matmul,
    "gt": np.greater,
    "sin": np.sin,
    "cos": np.cos,
}
NORM_EPSILON = 1e-5


def in_numpy(
    name: str, args: Sequence[Any], kwargs: dict[str, Any], result: Tensor
) -> list[Call] | None:
    """Calls that compute `result` again in place, or None if this form of the call has none."""
    out = _array(result)
    match name, _array(args), list(kwargs.items()):
        case _, operands, [] if name in UFUNCS:
            return [partial(UFUNCS[name], *operands, out)]
        case "cat", [parts], [("dim", axis)]:
            return [partial(np.concatenate, parts, axis, out)]
        case "stack", [parts], [("dim", -1)]:
            return [partial(np.concatenate, [part[..., None] for part in parts], -1, out)]
        case "index_select", [source, axis, places], []:
            return [partial(source.take, places, axis, out, "wrap")]
        case "copy_", [_, source], []:
            return [partial(np.copyto, out, source)]
        case "where", [condition, chosen, other], [] if condition.dtype == bool != out.dtype:
            return [
                partial(np.copyto, out, other),
                partial(np.copyto, out, chosen, where=condition),
            ]
        case "clamp" | "clamp_", [source, low, high], []:
            return _clamped(source, low, high, out)
        case "linear", [rows, weight, np.ndarray() as bias], []:
            return _added(np.matmul, rows, weight.T, bias, out)
        case "addmm", [added, rows, matrix], []:
            return _added(np.matmul, rows, matrix, added, out)
        case "addcmul", [added, first, second], []:
            return _added(np.multiply, first, second, added, out)
        case "lerp", [start, end, share], []:
            return [
                partial(np.subtract, end, start, out),
                *_added(np.multiply, out, share, start, out),
            ]
        case "hardswish", [source], [] | [("inplace", False)]:
            sixth, half = (np.full_like(out, value) for value in (1 / 6, 1 / 2))
            gate = [*_added(np.multiply, source, sixth, half, out), *_clamped(out, 0, 1, out)]
            return [*gate, partial(np.multiply, out, source, out)]
        case "layer_norm", [row, [width]], [] if row.size == width:
            return [partial(_normalise, row[0], np.full_like(row[0], 1 / width), out[0])]
    return None


def _added(product: np.ufunc, first: Array, second: Array, added: Array, out: Array) -> list[Call]:
    return [partial(product, first, second, out), partial(np.add, out, added, out)]


def _clamped(source: Array, low: Array | float, high: Array | float, out: Array) -> list[Call]:
    # NumPy starts soonest on operands of one shape.
    low, high = (
        end if isinstance(end, np.ndarray) else np.full_like(out, end) for end in (low, high)
    )
    return [partial(np.maximum, source, low, out=out), partial(np.minimum, out, high, out=out)]


def _normalise(row: Array, averager: Array, out: Array) -> None:
    np.subtract(row, row.dot(averager), out)
    np.multiply(out, 1 / math.sqrt(float(out.dot(out)) / len(out) + NORM_EPSILON), out)


def _array(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_array, value))
    return value.detach().numpy() if isinstance(value, Tensor) else value
