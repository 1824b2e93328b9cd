"""The settings file that `imitate train` writes beside each policy, and `--config` reads."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomli_w

from imitate.core import schema
from imitate.core.errors import InputError
from imitate.core.files import require_exists, require_writable, write_bytes
from imitate.learn.settings import TrainSettings
from imitate.policy.file import read_policy

FREED_BY = {
    "updates": ("minutes",),
    "minutes": ("updates",),
    "chunk": ("blend",),
    "execute": ("blend",),
    "sparsity": ("keep_echoes",),
    "encoder": ("weights",),
}
FOUND = {"encoder": "small", "relative": True}
PINNED_BY_VERSION_1 = ("obs", "head", "components", "history", "width", "depth", "sparsity", "seed")


@dataclass(frozen=True)
class TrainConfig(TrainSettings):
    datasets: tuple[str, ...] = ()
    """In a file, relative to that file's folder."""


def config_path(policy: Path) -> Path:
    return policy.with_name(f"{policy.name.removesuffix('.safetensors')}.train.toml")


def read_config(path: Path) -> TrainConfig:
    """From a settings file, or from a policy, which has the settings but not the datasets."""
    require_exists(path, "settings file")
    is_policy = path.suffix.lower() == ".safetensors"
    fields = read_policy(path)[0].origin.training if is_policy else schema.read_toml(path)
    config = schema.parse(TrainConfig, fields, path)
    folder = path.parent.resolve()
    datasets = (os.path.relpath(folder / Path(name).expanduser()) for name in config.datasets)
    init = config.init and os.path.relpath(folder / Path(config.init).expanduser())
    return replace(config, datasets=tuple(datasets), init=init)


def with_changes(config: TrainConfig, changes: dict[str, Any]) -> TrainConfig:
    """A changed setting also frees those that it would contradict. "" unsets one."""
    unset = vars(TrainSettings())
    changes = {name: value for name, value in changes.items() if value is not unset.get(name)}
    schema.parse(TrainSettings, changes, "train")
    kept = schema.plain(config)
    for name in changes:
        kept |= {freed: getattr(TrainSettings, freed) for freed in FREED_BY.get(name, ())}
    if config.execute and config.execute > changes.get("chunk", config.execute):
        kept["execute"] = None
    if config.chunk and config.chunk < changes.get("execute", config.chunk):
        kept["chunk"] = None
    if "obs" in changes:  # What was found in the old observations is looked for afresh.
        kept |= {key: None for key, usual in FOUND.items() if kept.get(key) == usual}
    kept |= {name: None if value == "" else value for name, value in changes.items()}
    changed = schema.parse(TrainConfig, kept, "train")
    return changed if changed.init else _as_written(changed)


def _as_written(given: TrainConfig) -> TrainConfig:
    """Version 1 saved every choice that it had, and had none of trunks, offsets or blends."""
    if given.trunk or any(getattr(given, name) is None for name in PINNED_BY_VERSION_1):
        return given
    return replace(given, trunk="plain", relative=bool(given.relative), blend=given.blend or 0)


def require_replaceable(path: Path, *, overwrite: bool) -> None:
    """A settings file that is still as we wrote it holds nothing of the user's."""
    if path.is_file() and not overwrite:
        content = path.read_bytes()
        if content != _stamped(content.partition(b"\n")[2]):
            raise InputError(
                f"{path} holds settings of yours, and this run would save its own there. Choose "
                "another name for --out, or add --overwrite."
            )
    require_writable(path, overwrite=True)


def write_config(path: Path, settings: TrainSettings, datasets: Iterable[str]) -> None:
    relative = [os.path.relpath(Path(name).resolve(), path.parent.resolve()) for name in datasets]
    if settings.init:
        init = os.path.relpath(Path(settings.init).resolve(), path.parent.resolve())
        settings = replace(settings, init=init)
    body = tomli_w.dumps({"datasets": relative, **schema.plain(settings)})
    write_bytes(path, _stamped(body.encode(errors="replace")))


def _stamped(body: bytes) -> bytes:
    checksum = hashlib.sha256(body).hexdigest()[:8]
    note = f"# Give this file to `imitate train --config` to repeat the run. [{checksum}]\n"
    return note.encode() + body
