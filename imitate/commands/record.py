"""`imitate record`"""

import re
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from imitate.commands.robot_options import require_robot
from imitate.core import seeds
from imitate.core.errors import InputError, require_between
from imitate.core.process import Interrupted, stop_requests, until
from imitate.core.progress import progress_bar
from imitate.core.rollout import rollout

if TYPE_CHECKING:
    from imitate.commands.recording_session import Session

TELEOP = "teleop"


@dataclass(frozen=True)
class Recording:
    """What one run added to a dataset."""

    dataset: str
    episodes: int
    """Those that were finished. `steps` and `successes` count only them."""
    steps: int
    successes: int | None
    """None if the task has no success rule."""
    late_steps: int = 0
    dropped_frames: int = 0
    partial: int = 0
    """Episodes that were under way when this run stopped, and are saved as partial."""
    recovered: int = 0
    """Partial episodes that an earlier run, which died, had left in its journal."""
    stop_reason: str | None = None
    """Why a robot was stopped, if it was."""


def record(
    task: str,
    dataset: str | Path | None = None,
    /,
    *,
    by: str | Path | None = None,
    episodes: int = 100,
    cameras: str | None = None,
    image_size: str | int = "96",
    seed: int = 0,
    port: int = 0,
    spacemouse: bool = False,
    note: str = "",
    robot: str | Path | None = None,
    url: str | None = None,
    yes: bool = False,
    actions: str | None = None,
) -> Recording:
    """Record demonstrations of a task. Running it again adds new episodes.

    Args:
        task: A name from `imitate tasks`, gym:ID, or a task file. With --robot it only names what
            is shown, and may be left out.
        dataset: The folder to add to, by default datasets/TASK. A name ending in .hdf5 makes one
            file, which cannot be added to later.
        by: Who demonstrates: teleop (you, in a browser), expert, or a policy file. On a robot, also
            leader (a leader arm) or hand (you guide it). By default expert, or on a robot teleop.
        episodes: How many to record. Failures are kept, and marked as such.
        cameras: Names with commas between them, or none. By default, the task's or the robot's.
        image_size: The side of a square image in pixels, or WIDTHxHEIGHT as in 160x120.
        seed: Decides the starts. Those that the dataset already has are passed over.
        port: With teleop, the page's port on this machine. 0 takes any that is free.
        spacemouse: With teleop, drive with a SpaceMouse too.
        note: With teleop, an instruction to show on the page.
        robot: Record on this robot: a shipped profile, such as sim-arm, or a profile's file.
        url: Where the robot is, if not where its profile says. See `imitate deploy`.
        yes: Move the robot without asking first.
        actions: On a robot, what the policy's numbers are, as for `imitate deploy`.
    """
    from imitate.commands.recording_session import recording_session
    from imitate.commands.stage import staged
    from imitate.envs.catalogue import find_task
    from imitate.envs.overtime import with_time_for
    from imitate.envs.pacing import RealTime

    require_between("episodes", episodes, 1, 1_000_000)
    require_between("seed", seed, 0, seeds.LARGEST)
    require_between("port", port, 0, 65_535)
    require_robot(robot, url=url, yes=yes, actions=actions)
    by = by or (TELEOP if robot else "expert")
    by_hand = by == TELEOP
    if not by_hand and (port or spacemouse or note):
        raise InputError("--port, --spacemouse and --note are for driving. Add --by teleop.")
    if robot:
        from imitate.commands.record_robot import RobotRecorder, to_record
        from imitate.robot.profile import find_profile

        profile, path = find_profile(robot), Path(dataset or task)
        named = None if dataset is None else str(task)
        on_robot = RobotRecorder(profile, url, yes, named, episodes, seed, port, spacemouse, note)
        needed = to_record(profile, cameras, image_size)
        link, session = on_robot.record(path, str(by), needed, actions)
        return link.conclude(_recording(path, session, link.stop_reason))
    if by in ("leader", "hand") and not Path(by).exists():
        raise InputError(f"--by {by} needs a robot. Add --robot PROFILE.")

    found = find_task(task)
    default = Path("datasets", re.sub(r"[^\w-]+", "-", Path(task).name.removesuffix(".toml")))
    path = Path(dataset or default)

    with ExitStack() as held:
        _, env = held.enter_context(staged(found, 1 if by_hand else episodes, cameras, image_size))
        if by_hand:
            from imitate.commands.teleop import teleoperation

            env = paced = RealTime(env)
        else:
            from imitate.commands.player import find_player

            actor = find_player(by).actor(found, env)
            env = with_time_for(actor, env)
        # Entered first and so left last, this keeps a second Ctrl-C from cutting the saving short.
        stop = held.enter_context(stop_requests())
        session = held.enter_context(
            recording_session(path, env.spec, found.name, seed=seed, real_time=by_hand)
        )
        recorder = session.recorder
        if by_hand:
            steps = held.enter_context(
                teleoperation(
                    found,
                    paced,
                    session.starts,
                    episodes=episodes,
                    stop=stop,
                    port=port,
                    spacemouse=spacemouse,
                    note=note,
                )
            )
        else:
            steps = until(stop, rollout(env, actor, islice(session.starts, episodes)))
        bar = held.enter_context(progress_bar("recording", episodes, "episodes"))
        for step in steps:
            recorder.add(step)
            bar.update(len(recorder.kept) - bar.n)
        # What a program was in the middle of when it was told to stop, it can do again.
        recorder.keep_unfinished = by_hand

    result = _recording(path, session)
    if stop.is_set():
        raise Interrupted(result)
    return result


def _recording(path: Path, session: "Session", stop_reason: str | None = None) -> Recording:
    recorder = session.recorder
    whole = [entry for entry in recorder.kept if not entry.partial]
    judged = [entry.success for entry in whole if entry.success is not None]
    return Recording(
        dataset=str(path),
        episodes=len(whole),
        steps=sum(entry.steps for entry in whole),
        successes=sum(judged) if judged else None,
        late_steps=recorder.timing.late,
        dropped_frames=recorder.timing.dropped,
        partial=len(recorder.kept) - len(whole),
        recovered=session.recovered,
        stop_reason=stop_reason,
    )
