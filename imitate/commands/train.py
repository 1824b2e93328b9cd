"""`imitate train`"""

import time
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from imitate.core.errors import InputError
from imitate.core.files import require_writable
from imitate.core.process import Interrupted, stop_requests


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
    samples_a_second: float
    """While updating, whereas `seconds` includes reading the data and loading torch."""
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
        datasets: Recorded folders, or datasets in any other format that Imitate reads.
        out: The policy file to write. The settings are saved beside it, as NAME.train.toml.
        config: Take whatever is not given here from this settings file, or from this policy.
        overwrite: Replace the policy file if it exists.
        settings: Any field of `imitate.learn.settings.TrainSettings`.
    """
    began = time.perf_counter()
    from imitate.commands import train_config as configs
    from imitate.commands.recorded_task import shared_task
    from imitate.data.opening import open_dataset
    from imitate.learn.gathering import gather, select

    out = Path(out)
    given = configs.read_config(Path(config)) if config else configs.TrainConfig()
    given = configs.with_changes(given, settings)
    paths = tuple(map(str, datasets)) or given.datasets
    if not paths:
        raise InputError("there is nothing to train on. Give a dataset: imitate train DATASET …")
    opened = [open_dataset(path, **given.reading) for path in paths]
    require_writable(out, overwrite=overwrite)
    if out.exists() and any(out.samefile(path) for path in paths):
        raise InputError(f"{out} is the dataset itself. Choose another name for --out.")
    configs.require_replaceable(configs.config_path(out), overwrite=overwrite)
    data = replace(gather(select(opened, given.mask), given.obs), task=shared_task(opened))

    # All that could be refused without torch has been, since it takes seconds to import.
    from imitate.learn.fitting import fit

    with stop_requests() as stop:
        fitted = fit(data, given, stop)
        if stop.is_set() and out.exists():  # Ctrl-C may be someone regretting --overwrite.
            out = out.with_stem(f"{out.stem}-interrupted-{datetime.now():%H%M%S}")
        fitted.save(out)
        configs.write_config(configs.config_path(out), fitted.settings, paths)
    result = Training(
        policy=str(out),
        config=str(configs.config_path(out)),
        settings=fitted.origin.training,
        objective=fitted.network.head.objective,
        episodes=len(data.episode_ids),
        steps=len(data.actions),
        updates=fitted.updates,
        seconds=time.perf_counter() - began,
        samples_a_second=fitted.updates * fitted.origin.training["batch_size"] / fitted.seconds,
        loss=fitted.losses.training,
        held_out_loss=fitted.losses.held_out,
    )
    if stop.is_set():
        raise Interrupted(result)
    return result
