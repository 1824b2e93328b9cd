"""`imitate train`"""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from imitate.core.errors import InputError
from imitate.core.files import require_writable
from imitate.core.process import Interrupted, stop_requests
from imitate.core.progress import log


@dataclass(frozen=True)
class Training:
    policy: str
    config: str
    """The file that holds `settings` and the datasets' paths."""
    settings: dict[str, Any]
    """As resolved: those that were given, and those chosen from the data."""
    objective: str
    episodes: int
    steps: int
    updates: int
    seconds: float
    loss: float
    held_out_loss: float | None


def train(
    *datasets: str | Path,
    out: str | Path,
    config: str | Path | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Training:
    """Train a policy to act as the demonstrations do. Ctrl-C saves what it has learned so far.

    Args:
        datasets: Recorded folders, or HDF5 files in robomimic's layout.
        out: The policy file to write. The settings are saved beside it, as NAME.train.toml.
        config: Take whatever is not given here from this settings file, or from this policy.
        overwrite: Replace the policy file if it exists.
        settings: Any field of `imitate.learn.settings.TrainSettings`.
    """
    began = time.perf_counter()
    from imitate.commands import train_config as configs
    from imitate.data.opening import open_dataset
    from imitate.learn.demonstrations import read_demonstrations

    out = Path(out)
    given = configs.read_config(Path(config)) if config else configs.TrainConfig()
    given = configs.with_changes(given, settings)
    paths = tuple(map(str, datasets)) or given.datasets
    if not paths:
        raise InputError("there is nothing to train on. Give a dataset: imitate train DATASET …")
    opened = [open_dataset(path) for path in paths]
    require_writable(out, overwrite=overwrite)
    if out.exists() and any(out.samefile(path) for path in paths):
        raise InputError(f"{out} is the dataset itself. Choose another name for --out.")
    configs.require_replaceable(configs.config_path(out), overwrite=overwrite)
    data = read_demonstrations(opened, given.mask, given.obs)

    # All that could be refused without torch has been, since it takes seconds to import.
    from imitate.core import schema
    from imitate.learn.cloning import Cloning
    from imitate.learn.defaults import resolve
    from imitate.learn.monitor import describe, run_with_progress
    from imitate.policy.file import Origin
    from imitate.policy.stored import save

    resolved, architecture, recipe = resolve(given, data)
    cloning = Cloning(data, architecture, recipe, given.device)
    for line in describe(cloning, data):
        log.info(line)
    with stop_requests() as stop:
        losses = run_with_progress(cloning, stop)
        origin = Origin(
            data.task, recipe.seed, data.sources, schema.plain(resolved), cloning.updates
        )
        save(out, cloning.network, origin)
        configs.write_config(configs.config_path(out), resolved, paths)
    result = Training(
        policy=str(out),
        config=str(configs.config_path(out)),
        settings=origin.training,
        objective=cloning.network.head.objective,
        episodes=len(data.lengths),
        steps=len(data.actions),
        updates=cloning.updates,
        seconds=time.perf_counter() - began,
        loss=losses.training,
        held_out_loss=losses.held_out,
    )
    if stop.is_set():
        raise Interrupted(result)
    return result
