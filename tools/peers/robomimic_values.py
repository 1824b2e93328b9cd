"""Saves what robomimic's own loader reads. Arguments: a dataset, a mask or "", an .npz to write."""

import sys

import h5py
import numpy as np
from robomimic.utils import file_utils, obs_utils
from robomimic.utils.dataset import SequenceDataset


def values(path: str, mask: str) -> dict[str, np.ndarray]:
    with h5py.File(path) as file:
        observations, names = file["data/demo_0/obs"], []
        observations.visit(names.append)
        keys = [name for name in names if isinstance(observations[name], h5py.Dataset)]
    # As low_dim, images come back as they are stored.
    obs_utils.initialize_obs_utils_with_obs_specs({"obs": {"low_dim": keys}})
    file_utils.get_env_metadata_from_dataset(path)  # Training begins with this.
    dataset = SequenceDataset(
        path, keys, ["actions"], load_next_obs=False, filter_by_attribute=mask or None
    )
    steps = [dataset[index] for index in range(len(dataset))]
    # robomimic cuts a name at its first slash.
    found = {k: np.concatenate([step["obs"][k.split("/")[0]] for step in steps]) for k in keys}
    return found | {"actions": np.concatenate([step["actions"] for step in steps])}


if __name__ == "__main__":
    np.savez(sys.argv[3], **values(*sys.argv[1:3]))
