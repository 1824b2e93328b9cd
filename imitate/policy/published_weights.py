"""Weights that others trained, from a folder or the Hugging Face hub. See docs/pretrained.md."""

import re
from pathlib import Path

import safetensors.torch
from torch import Tensor

from imitate.core.errors import InputError, UnavailableError, first_line

FILE = "model.safetensors"
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class PublishedWeights:
    """The tensors of one model, which an encoder takes one by one, checking as it goes."""

    def __init__(self, source: str | None, usual: str) -> None:
        """`source` is a folder, a file or a hub name, and must be laid out as `usual` is."""
        self._source, self._usual = source or usual, usual
        path = _locate(self._source, usual)
        try:
            self._left = safetensors.torch.load_file(path)
        except (safetensors.SafetensorError, OSError) as error:
            raise InputError(
                f"cannot read {path} as safetensors ({error}). Other formats can run code, so are "
                f"not read. Download {FILE} again, from a model such as {usual}."
            ) from None

    def take(self, name: str, *shape: int) -> Tensor:
        if name not in self._left:
            raise self._mismatch(f"it has no '{name}'")
        tensor = self._left.pop(name).float()
        if tensor.shape != shape:
            raise self._mismatch(f"its '{name}' is {tuple(tensor.shape)}, not {shape}")
        if not tensor.isfinite().all():
            raise InputError(
                f"{self._source} is damaged: '{name}' is not finite. Download it again."
            )
        return tensor

    def require_all_taken(self, unneeded: str) -> None:
        """Except names that match `unneeded`: a deeper model has all of a shallower one."""
        if extra := [name for name in self._left if not re.search(unneeded, name)]:
            raise self._mismatch(f"it also has '{min(extra)}'")

    def _mismatch(self, difference: str) -> InputError:
        return InputError(
            f"{self._source} is not the architecture of this encoder: {difference}. Give --weights "
            f"that are laid out as {self._usual}, or choose the --encoder that they are for."
        )


def _locate(source: str, usual: str) -> Path:
    path = Path(source)
    if path.is_dir():
        if not (path / FILE).is_file():
            raise _no_safetensors(source, usual)
        return path / FILE
    if path.is_file():
        return path
    if HUB_NAME.fullmatch(source):
        return _download(source, usual)
    raise InputError(
        f"there is no folder {source}. Give --weights a folder that holds {FILE}, or a name on the "
        f"Hugging Face hub such as {usual}."
    )


def _download(name: str, usual: str) -> Path:
    try:
        from huggingface_hub import errors, hf_hub_download
    except ImportError:
        raise UnavailableError(
            f"{name} is not a folder, and downloading it needs the package huggingface_hub. In "
            "your clone of Imitate, run: pip install '.[pretrained]'"
        ) from None
    try:
        return Path(hf_hub_download(name, FILE))
    except errors.RemoteEntryNotFoundError:
        raise _no_safetensors(name, usual) from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise InputError(
            f"{name} is neither a folder nor a model that you may read on the Hugging Face hub. "
            "Check its spelling; for a private or gated model, run: hf auth login"
        ) from None
    except Exception as error:  # The client's transports raise errors with no common base.
        cause = first_line(error.__cause__ or error)
        raise UnavailableError(
            f"{name} is not a folder, and cannot be fetched from the Hugging Face hub ({cause}). "
            f"Check the connection, or on a machine that has one run `hf download {name} {FILE} "
            "--local-dir FOLDER`, copy the folder here and give it as --weights."
        ) from None


def _no_safetensors(source: str, usual: str) -> InputError:
    return InputError(
        f"{source} has no {FILE}. Files such as .bin and .pth can run code, so are not read. "
        f"Convert them to safetensors if you trust them, or give --weights {usual}."
    )
