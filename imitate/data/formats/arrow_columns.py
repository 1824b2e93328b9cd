"""Between Arrow's nested lists and NumPy's arrays."""

from typing import Any

import numpy as np
import pyarrow as pa

from imitate.core.spec import Array, Feature


def to_array(column: Any, feature: Feature, name: str) -> Array:
    """A column of numbers, or of lists of them to any depth, in the feature's shape and type."""
    values = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    values = getattr(values, "storage", values)
    while pa.types.is_nested(values.type) and not values.null_count:
        if len(values.value_lengths().unique()) > 1:
            raise ValueError(f"the rows of '{name}' differ in length")
        values = values.flatten()
    if values.null_count:
        raise ValueError(f"'{name}' has empty cells")
    if len(values) != len(column) * feature.size:
        raise ValueError(f"'{name}' does not have its declared shape, {list(feature.shape)}")
    numbers = values.to_numpy(zero_copy_only=False)
    if numbers.dtype.kind == "f" != np.dtype(feature.dtype).kind and (numbers % 1).any():
        raise ValueError(f"'{name}' holds fractions, but is declared as {feature.dtype}")
    return numbers.astype(feature.dtype).reshape(len(column), *feature.shape)


def to_column(values: Array) -> Any:
    """As LeRobot stores arrays: a lone number bare, a vector at a fixed size, the rest as lists."""
    column = pa.array(np.ascontiguousarray(values).reshape(-1))
    if values.ndim <= 2:
        is_lone = values.shape[1:] in ((), (1,))
        return column if is_lone else pa.FixedSizeListArray.from_arrays(column, values.shape[1])
    for length in reversed(values.shape[1:]):
        column = pa.ListArray.from_arrays(np.arange(0, len(column) + 1, length), column)
    return column
