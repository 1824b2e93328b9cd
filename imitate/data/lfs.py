"""The notes that stand in the place of large files, in a clone made without Git LFS."""

from pathlib import Path

from imitate.core.errors import InputError
from imitate.core.files import reading

POINTER = b"version https://git-lfs"


def is_pointer(path: Path) -> bool:
    with reading(path):
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(POINTER)) == POINTER


def require_content(path: Path) -> None:
    if is_pointer(path):
        raise InputError(
            f"{path} is a Git LFS pointer, not the data itself. In its repository, run: "
            "git lfs pull"
        )
