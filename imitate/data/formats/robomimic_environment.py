"""Carries over what robomimic needs to rebuild the simulator that another tool's file came from."""

import contextlib
from pathlib import Path

import h5py

from imitate.data import hdf5
from imitate.data.dataset import Dataset
from imitate.data.formats.robomimic import WRITERS
from imitate.data.patient_file import PatientFile

OUR_ATTRIBUTES = ("spec", "task", "marks", "facts")


def copy_environment(source: Dataset, packed: Path) -> None:
    """Copy the text attributes, such as `env_args` and each episode's `model_file`."""
    if source.format not in WRITERS or not source.path.is_file():
        return
    with PatientFile(packed, "r+") as target, h5py.File(target, "r+") as file:
        file["data"].attrs.update(_texts(source.path, "data"))
        for number, name in enumerate(source.ids()):
            target.check()
            file[f"data/demo_{number}"].attrs.update(_texts(source.path, f"data/{name}"))


def _texts(path: Path, name: str) -> dict[str, str]:
    texts = {}
    with hdf5.opened(path) as root:
        group = root.group(name)
        for key in set(group.attribute_names()).difference(OUR_ATTRIBUTES):
            # Other bytes, such as a pickle's, are no reason to refuse the episodes.
            with contextlib.suppress(*hdf5.DAMAGE):
                if isinstance(value := group.attribute(key), str) and b"\0" not in value.encode():
                    texts[key] = value
    return texts
