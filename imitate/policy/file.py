"""The policy file: safetensors, with a JSON header in its metadata. See docs/policies.md."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from imitate.core import schema
from imitate.core.errors import InputError, require_version
from imitate.core.files import write_bytes
from imitate.core.spec import Arrays, Spec

FORMAT_VERSION = 2
HEADER_KEY = "imitate"


@dataclass(frozen=True)
class Source:
    """A dataset that a policy learned from."""

    name: str
    """The name of its file or folder, without the path, which is nobody else's business."""
    episodes: int
    sha256: str
    """Of the observations and actions that were used."""
    held_out: tuple[str, ...] = ()
    """The ids of the episodes that only measured the loss."""


@dataclass(frozen=True)
class Ancestor:
    """The policy file that training began from."""

    name: str
    """Without the path, as for a `Source`."""
    sha256: str


@dataclass(frozen=True)
class Origin:
    task: str | None = None
    seed: int | None = None
    datasets: tuple[Source, ...] = ()
    training: dict[str, Any] = field(default_factory=dict)
    """The settings that training resolved."""
    updates: int | None = None
    """The updates that were made, which are fewer than planned if training was interrupted."""
    learned: tuple[str, ...] = ()
    """The fingerprints of the episodes that it, or any ancestor, was trained on."""
    parent: Ancestor | None = None
    echoes: tuple[str, ...] = ()
    """The features that were left out because they repeat the last action."""
    finetuning: dict[str, Any] | None = None
    """The settings of the latest fine-tuning. `training` is then that of the policy beneath."""


@dataclass(frozen=True)
class Header:
    kind: str
    spec: Spec
    settings: dict[str, Any]
    """What this kind of policy needs in order to be rebuilt."""
    origin: Origin
    format_version: int = FORMAT_VERSION


def write_policy(path: Path, header: Header, tensors: Arrays) -> None:
    metadata = {HEADER_KEY: json.dumps(schema.plain(header), allow_nan=False)}
    write_bytes(path, safetensors.numpy.save(tensors, metadata))


def read_policy(path: Path) -> tuple[Header, Arrays]:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the file that `imitate train` wrote.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = _parse_header(path, file.metadata() or {})
            tensors = file.get_tensors()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error}. Check its permissions.") from None
    except (safetensors.SafetensorError, ValueError, TypeError) as error:
        raise InputError(
            f"{path} is not a policy file, or is empty or truncated ({error}). Give the "
            ".safetensors file that `imitate train` wrote, or copy it again."
        ) from None
    for name, values in tensors.items():
        if not np.isfinite(values).all():
            raise InputError(f"{path} is damaged: '{name}' is not finite. Copy it again.")
    return header, tensors


def _parse_header(path: Path, metadata: dict[str, str]) -> Header:
    fields = json.loads(metadata.get(HEADER_KEY, "null"))
    if not isinstance(fields, dict):
        raise InputError(
            f"{path} holds weights, but not an Imitate policy. Give a file that `imitate train` "
            "wrote."
        )
    require_version(path, fields.get("format_version"), FORMAT_VERSION)
    return schema.parse(Header, fields, path)
