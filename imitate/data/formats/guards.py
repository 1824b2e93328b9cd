"""What readers that go through another library must check, since the library does not."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from imitate.core.errors import InputError
from imitate.data.hdf5 import require_within_limit


@contextmanager
def explained(source: object) -> Iterator[None]:
    """Blame `source` for whatever a library raises while the block reads it."""
    try:
        yield
    except (InputError, ImportError):
        raise
    except FileNotFoundError as error:
        raise InputError(f"{source} is missing. Copy or download the dataset again.") from error
    except Exception as error:  # Each decoder has errors of its own, with no common base.
        reason = f"it has no {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{source} is damaged ({reason}). Copy or download it again.") from error


def inside(root: Path, relative: str, source: object) -> Path:
    """The file that a dataset's metadata names, which must lie within the dataset."""
    if Path(relative).is_absolute() or ".." in Path(relative).parts:
        raise InputError(
            f"{source} leads out of the dataset, to {relative}. Move that file into the dataset, "
            "and correct the path."
        )
    return root / relative


def require_modest(source: object, shape: tuple[int, ...], dtype: str = "uint8") -> None:
    """Refuse an array by its declared size, before there is memory for it."""
    require_within_limit(source, math.prod(shape) * np.dtype(dtype).itemsize, InputError)
