"""`imitate train`"""

import io
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from imitate.core.errors import InputError
from imitate.core.process import Interrupted, stop_requests
from imitate.core.progress import log
from imitate.learn.launch import place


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
    checkpoint: str | None
    """If the run was interrupted, the file from which the same command carries on."""
    chosen_update: int | None
    """With rollouts, the update whose weights did best and were saved."""
    chosen_value: float | None
    """Their score, or else success rate, or else return, on the starts that chose them."""
    rank: int
    """Of this process under `torchrun`. Only process 0 writes and prints."""


def train(
    *datasets: str | Path,
    out: str | Path,
    config: str | Path | None = None,
    curves: str | Path | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Training:
    """Train a policy to act as the demonstrations do.

    Ctrl-C saves what it has learned so far. After that or a kill, the same command carries on.

    Args:
        datasets: Recorded folders, or datasets in any other format that Imitate reads.
        out: The policy file to write. The settings are saved beside it, as NAME.train.toml.
        config: Take whatever is not given here from this settings file, or from this policy.
        curves: A folder to write curves in, for TensorBoard.
        overwrite: Replace the policy file if it exists, and the checkpoint of a different run.
        settings: Any field of `imitate.learn.settings.TrainSettings`.
    """
    with _silence() if place().rank else nullcontext():
        return _train(datasets, Path(out), config, curves, overwrite, settings)


def _train(
    datasets: tuple[str | Path, ...],
    out: Path,
    config: str | Path | None,
    curves: str | Path | None,
    overwrite: bool,
    settings: dict[str, Any],
) -> Training:
    began = time.perf_counter()
    from imitate.commands import train_config as configs
    from imitate.commands.course import Panel, find_parent, gather_course, simulated_tasks
    from imitate.commands.train_output import Output
    from imitate.data.opening import open_dataset
    from imitate.envs.catalogue import find_task

    given = configs.read_config(Path(config)) if config else configs.TrainConfig()
    given = configs.with_changes(given, settings)
    paths = tuple(map(str, datasets)) or given.datasets
    if not paths:
        raise InputError("there is nothing to train on. Give a dataset: imitate train DATASET …")
    opened = [open_dataset(path, **given.reading) for path in paths]
    parent = find_parent(given, out)
    output = None if place().rank else Output(out, paths, overwrite=overwrite)
    if given.task:
        given = replace(given, task=find_task(given.task).name)
    tasks = simulated_tasks(opened, given.task) if given.rollouts else []
    if given.head or given.encoder or given.weights or given.device:
        from imitate.learn.parts import require_parts

        require_parts(given)
    data = gather_course(opened, given, parent)

    # Torch takes seconds to import, so it waits until all that can be refused without it has been.
    from imitate.commands.trials import Trials
    from imitate.learn.devices import choose_device
    from imitate.learn.fitting import fit
    from imitate.learn.supervision import Upkeep
    from imitate.learn.team import joined

    with joined(choose_device(given.device)) as team, stop_requests() as stop:
        trials = [Trials(task, given.rollouts or 0, given.seed or 0, stop) for task in tasks]
        judge = Panel(trials) if trials else None
        folder = Path(curves) if curves else None
        upkeep = Upkeep(output.checkpoint, judge, folder) if output else None
        fitted = fit(data, given, stop, upkeep=upkeep, team=team, parent=parent)
        if output:
            out = output.save(fitted, stopped=stop.is_set())
    samples = fitted.updates * fitted.origin.training["batch_size"] * team.size
    can_resume = output and output.checkpoint.path.exists()
    result = Training(
        policy=str(out),
        config=str(configs.config_path(out)),
        settings=fitted.origin.training,
        objective=fitted.network.head.objective,
        episodes=len(data.episode_ids),
        steps=len(data.actions),
        updates=fitted.updates,
        seconds=time.perf_counter() - began,
        samples_a_second=samples and samples / fitted.seconds,
        loss=fitted.losses.training,
        held_out_loss=fitted.losses.held_out,
        checkpoint=str(output.checkpoint.path) if output and can_resume else None,
        chosen_update=fitted.chosen.updates if fitted.chosen else None,
        chosen_value=fitted.chosen.value if fitted.chosen else None,
        rank=team.rank,
    )
    if stop.is_set():
        raise Interrupted(result)
    return result


@contextmanager
def _silence() -> Iterator[None]:
    """Of notes and progress bars, which every process has alike."""
    was_disabled, log.disabled = log.disabled, True
    try:
        with redirect_stderr(io.StringIO()):
            yield
    finally:
        log.disabled = was_disabled
