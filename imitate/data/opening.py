"""From a path to a Dataset."""

from pathlib import Path

from imitate.core.files import require_exists
from imitate.data.dataset import Dataset
from imitate.data.formats import folder, robomimic


def open_dataset(path: str | Path) -> Dataset:
    """Open a recorded folder or an HDF5 file. Episodes stay on disk until they are read."""
    path = Path(path)
    require_exists(path, "dataset")
    return folder.open_folder(path) if path.is_dir() else robomimic.open_file(path)
