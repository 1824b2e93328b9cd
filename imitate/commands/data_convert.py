"""`imitate data convert`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True)
class Conversion:
    dataset: str
    format: str
    episodes: int
    steps: int


def data_convert(
    source: str | Path,
    dest: str | Path,
    /,
    *,
    to: Literal["hdf5", "lerobot", "minari"] | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> Conversion:
    """Write a dataset in another format, and leave the source as it is.

    Args:
        source: A dataset in any format.
        dest: The new dataset: one file, which robomimic reads, if the name ends in .hdf5 or .h5,
            and otherwise a folder.
        to: The format to write. The default is hdf5, which is Imitate's own.
        overwrite: Replace a dataset that is there already, once the new one is complete.
    """
    from imitate.data.opening import open_dataset
    from imitate.data.writing import write_dataset

    dataset, to = open_dataset(source, **reading), to or "hdf5"
    write_dataset(dataset, Path(dest), to, overwrite=overwrite, same_environment=True)
    steps = sum(entry.steps for entry in dataset.entries)
    return Conversion(str(dest), to, len(dataset.entries), steps)
