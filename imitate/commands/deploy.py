"""`imitate deploy`"""

import re
import statistics
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from imitate.commands.deploy_check import DeployCheck, deploy_check
from imitate.core import seeds
from imitate.core.errors import require_between
from imitate.core.evaluation import wilson_interval
from imitate.core.progress import counted, episode_progress
from imitate.core.rollout import rollout


@dataclass(frozen=True)
class Deployment:
    dataset: str
    episodes: int
    """Those that were finished."""
    partial: int
    """1 if a stop cut an episode short. It is recorded, but not judged."""
    steps: int
    late_steps: int
    limited_steps: int
    """Those in which a limit changed the action."""
    stop_reason: str | None
    """None if every episode was run."""
    successes: int | None = None
    success_rate: float | None = None
    interval: tuple[float, float] | None = None
    """Of 95% confidence. These three are None if nobody judged."""
    added_ms: float | None = None
    """The median time from observation to command, less the policy's own."""


def deploy(
    policy: str | Path,
    /,
    *,
    robot: str | Path,
    url: str | None = None,
    episodes: int = 1,
    yes: bool = False,
    check: bool = False,
    dataset: str | Path | None = None,
    actions: str | None = None,
    task: str | None = None,
    seed: int = 0,
) -> Deployment | DeployCheck:
    """Run a policy on a robot, within the limits of its profile, and record the run.

    Software limits do not replace an emergency stop.

    Args:
        policy: A policy file, or expert with --task.
        robot: A shipped profile, such as sim-arm, or a profile's file.
        url: ws://HOST:PORT or wss://HOST:PORT of a rosbridge server, or ros2. By default, the
            profile's.
        episodes: How many to run. The arm goes home before each.
        yes: Move without asking first.
        check: Move nothing: show each topic against what the policy needs, the actions that it
            would send, and every problem.
        dataset: The folder to add the run to, by default datasets/POLICY-on-ROBOT.
        actions: What the policy's numbers are, where it does not know or names them otherwise: the
            profile's names in the policy's order, as in x,y,z,rx,ry,rz,-gripper, where a minus
            reverses one. Or the word same.
        task: Which to do, for the expert or a policy that learned several.
        seed: Numbers the recorded episodes.
    """
    from imitate.commands.live_player import find_live_player, warm_up
    from imitate.commands.recording_session import recording_session
    from imitate.commands.robot_session import robot_session
    from imitate.robot.profile import find_profile

    require_between("episodes", episodes, 1, 1_000_000)
    require_between("seed", seed, 0, seeds.LARGEST)
    if check:
        return deploy_check(policy, robot, url, actions, task)
    profile = find_profile(robot)
    player = find_live_player(policy, task)
    name = re.sub(r"[^\w-]+", "-", f"{Path(policy).stem}-on-{Path(robot).stem}")
    path = Path(dataset or Path("datasets", name))

    with robot_session(profile, url, player.spec.observations, yes=yes) as session:
        env = session.robot
        actor = player.actor(env.spec, actions)
        warm_up(actor, env)
        session.confirm(f"run {policy} for {counted(episodes, 'episode')}")
        with (
            recording_session(path, env.spec, None, seed=seed, real_time=True) as recording,
            session.moving(),
        ):
            steps = rollout(env, env.pilot(actor), islice(recording.starts, episodes))
            for step in episode_progress(steps, "deploying", episodes):
                recording.recorder.add(step)

    kept = recording.recorder.kept
    whole = [entry for entry in kept if not entry.partial]
    judged = [entry.success for entry in whole if entry.success is not None]
    return session.conclude(
        Deployment(
            dataset=str(path),
            episodes=len(whole),
            partial=len(kept) - len(whole),
            steps=sum(entry.steps for entry in kept),
            late_steps=recording.recorder.timing.late,
            limited_steps=env.limited_steps,
            stop_reason=session.stop_reason,
            successes=sum(judged) if judged else None,
            success_rate=sum(judged) / len(judged) if judged else None,
            interval=wilson_interval(sum(judged), len(judged)) if judged else None,
            added_ms=1000 * statistics.median(env.delays) if env.delays else None,
        )
    )
