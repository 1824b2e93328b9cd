"""`imitate one-shot`"""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

from imitate.commands.robot_options import require_robot
from imitate.core import seeds
from imitate.core.errors import InputError, require_between
from imitate.core.files import require_writable


@dataclass(frozen=True)
class LearnedStage:
    step: int
    """Where the replay joins the demonstration, as --bottlenecks takes it."""
    bottleneck: list[float]
    """Its x, y and z in the demonstration."""
    symmetry: int
    views: int
    replay_steps: int


@dataclass(frozen=True)
class OneShot:
    policy: str
    views: str
    """The dataset from which training can be repeated."""
    stages: list[LearnedStage]
    arm_seconds: float | None
    """How long the gathering takes a real arm. None if the rate is unknown."""
    seconds: float
    """Until the policy was saved."""
    picture: str | None = None
    trials: int = 0
    successes: int | None = None
    refusals: dict[str, int] | None = None
    """How often the policy gave each reason to stop in the trials."""


@dataclass(frozen=True)
class Unfinished:
    """A gathering on a robot that was stopped, and that the same command takes up again."""

    folder: str
    gathered: int
    wanted: int
    """Views, of all stages."""
    stop_reason: str
    seconds: float


def one_shot(
    dataset: str | Path,
    /,
    *,
    out: str | Path,
    task: str | None = None,
    episode: str | None = None,
    bottlenecks: str | None = None,
    symmetry: str | None = None,
    views: str | Path | None = None,
    images: int = 1000,
    height: float = 0.3,
    width: float = 0.4,
    clearance: float = 0.01,
    updates: int = 1000,
    picture: str | Path | None = None,
    trials: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    robot: str | Path | None = None,
    url: str | None = None,
    yes: bool = False,
) -> OneShot:
    """Learn a task from one demonstration, wherever its objects may stand.

    The arm films each object from above, learns to find it, and replays the demonstration there.

    Args:
        dataset: The demonstration. Or the views that an earlier run saved, to train again without
            moving the arm.
        out: The policy file to write.
        task: Where to gather. By default, the task that the dataset names. With --robot it only
            names what is shown.
        episode: Which of several to use: its id, or its position from 0.
        bottlenecks: The step at which each stage's replay begins, with commas between them. By
            default, just before the hand comes down on each object.
        symmetry: How often each stage's object looks the same in a full turn, with commas between
            them: 1 for none, 4 for a cube, 0 if it is round. By default, as the views show.
        views: The folder to save the gathered views in, by default NAME-views beside the policy.
        images: About how many to gather for each stage.
        height: The top of the volume that the arm gathers in, in metres above the bottleneck.
        width: The side of the volume's square top, in metres. It narrows to 5 cm at its floor.
        clearance: The volume's floor, in metres above the bottleneck. Raise it for a wide tool.
        updates: For each of a stage's two networks.
        picture: Try the policy in simulation, and explain the run in this .png file. On a
            robot, the picture is of the volume that it will sweep.
        trials: How many simulated episodes the picture shows. By default 100.
        seed: Decides the gathering, the training and the trials.
        overwrite: Replace the policy, the views and the picture if they exist.
        robot: Gather on this robot: a shipped profile, such as sim-arm, or a profile's file. If it
            is stopped, the same command goes on from there.
        url: Where the robot is, if not where its profile says. See `imitate deploy`.
        yes: Move the robot without asking first.
    """
    began = time.perf_counter()
    require_between("images", images, 200, 20_000)
    require_between("updates", updates, 1, 1_000_000)
    if robot and trials is not None:
        raise InputError("no trials are run on a robot. Leave out --trials; `imitate deploy` does.")
    trials = 100 if trials is None else trials
    require_between("trials", trials, 1, 10_000)
    require_between("seed", seed, 0, seeds.LARGEST)
    require_robot(robot, url=url, yes=yes)
    entries, symmetries = _numbers("bottlenecks", bottlenecks), _numbers("symmetry", symmetry)

    from imitate.coarse_to_fine import stored
    from imitate.coarse_to_fine.gathering import Volume
    from imitate.coarse_to_fine.learning import learn
    from imitate.commands import one_shot_material as sources
    from imitate.commands.figures import require_png
    from imitate.commands.one_shot_picture import explain
    from imitate.commands.one_shot_robot import RobotGathering
    from imitate.commands.recorded_task import recorded_task
    from imitate.data.opening import open_dataset
    from imitate.policy.file import Origin
    from imitate.robot.profile import find_profile

    out, opened, volume = Path(out), open_dataset(dataset), Volume(height, width, clearance)
    is_gathered = sources.holds_views(opened)
    if is_gathered and (episode or bottlenecks or views or robot):
        raise InputError(
            f"{dataset} holds views that were gathered already, so --episode, --bottlenecks, "
            "--views and --robot do not apply. Leave them out, or give the demonstration."
        )
    require_writable(out, overwrite=overwrite)
    if picture and not robot:
        require_png(Path(picture), overwrite=overwrite)
    needs_task = not robot and (task or picture or not is_gathered)
    try:
        found = recorded_task(opened.path, opened.task, task) if needs_task else None
    except InputError as error:
        hint = "" if task or is_gathered else " Or to gather on a robot, add --robot PROFILE."
        raise InputError(f"{error}{hint}") from None
    folder = opened.path if is_gathered else Path(views or out.with_name(f"{out.stem}-views"))
    _require_distinct(
        {"the dataset": opened.path, "--out": out, "--picture": picture}
        | ({} if is_gathered else {"--views": folder})
    )
    name = found.name if found else task or opened.task
    if not is_gathered:
        plan = sources.plan(opened, episode, entries, images)
        sources.require_symmetries(symmetries, len(plan.stages))
        if robot:
            drawn = Path(picture) if picture else None
            gathering = RobotGathering(plan, find_profile(robot), url, yes, folder, drawn, seed)
            material = gathering.material(volume, name, overwrite=overwrite)
        else:
            assert found is not None
            material = sources.gather_views(plan, found, volume, folder, seed, overwrite=overwrite)
    else:
        material = sources.read_views(opened)
        sources.require_symmetries(symmetries, len(material.stages()))
        if found and picture:
            sources.require_fit(opened.path, material.arm, found)

    routine = learn(material, updates, seed, symmetries)
    source = sources.describe(material, folder)
    stored.save(out, routine, Origin(name, seed, (source,), {"updates": updates}, updates))

    shown, rate = material.arm.path(material.demonstration), material.arm.spec.rate
    stages = [
        LearnedStage(
            stage.entry,
            stage.bottleneck(shown)[:3, 3].round(4).tolist(),
            skill.sight.symmetry,
            len(material.poses(stage)),
            len(skill.path),
        )
        for stage, skill in zip(material.stages(), routine.skills, strict=True)
    ]
    arm_seconds = len(material.gathered) / rate if rate else None
    result = OneShot(str(out), str(folder), stages, arm_seconds, time.perf_counter() - began)
    if found and picture:
        successes, refusals = explain(Path(picture), found, material, routine, trials, seed)
        return replace(
            result, picture=str(picture), trials=trials, successes=successes, refusals=refusals
        )
    return result


def _require_distinct(paths: Mapping[str, str | Path | None]) -> None:
    resolved = {name: Path(path).resolve() for name, path in paths.items() if path}
    for first, second in combinations(resolved, 2):
        if resolved[first] == resolved[second]:
            raise InputError(f"{paths[second]} is {first} already. Choose another for {second}.")


def _numbers(option: str, text: str | None) -> list[int]:
    if text is None:
        return []
    if not re.fullmatch(r"\d{1,9}(, ?\d{1,9})*", str(text)):
        raise InputError(f"--{option} is '{text}'. Give a whole number for each stage, as in 4,12.")
    return [int(number) for number in str(text).split(",")]
