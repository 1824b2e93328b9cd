"""`imitate record --robot`"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from imitate.commands.record import TELEOP
from imitate.commands.recording_session import Session, recording_session
from imitate.commands.robot_session import RobotSession, robot_session
from imitate.core.actor import Actor
from imitate.core.env import Start
from imitate.core.errors import InputError, require_between, unknown
from imitate.core.progress import counted, progress_bar
from imitate.core.rollout import Step, rollout
from imitate.core.spec import Feature
from imitate.envs.cameras import LONGEST_SIDE, SHORTEST_SIDE, parse_names, parse_size
from imitate.robot.env import Robot
from imitate.robot.profile import Profile
from imitate.robot.showing.guiding import HAND, guided
from imitate.robot.showing.leader import LEADER, Leader, require_leaders

Steps = Callable[[Iterable[Start]], AbstractContextManager[Iterator[Step]]]
"""To be called once the robot may move."""


@dataclass(frozen=True)
class RobotRecorder:
    """The fields are as `imitate.record` documents them."""

    profile: Profile
    url: str | None
    yes: bool
    task: str | None
    episodes: int
    seed: int
    port: int = 0
    spacemouse: bool = False
    note: str = ""

    def record(
        self, path: Path, by: str, needed: Mapping[str, Feature], actions: str | None
    ) -> tuple[RobotSession, Session]:
        player = None
        if by == LEADER:
            require_leaders(self.profile)
        elif by not in (TELEOP, HAND):
            from imitate.commands.live_player import find_live_player, warm_up

            player = find_live_player(by, self.task)
            needed = {**needed, **player.spec.observations}
        if actions and not player:
            raise InputError("--actions says what a policy's numbers mean. Leave it out.")
        with robot_session(self.profile, self.url, needed, yes=self.yes or by == HAND) as session:
            robot = session.robot
            if player:
                warm_up(actor := player.actor(robot.spec, actions), robot)
                steps, who = self._acting(robot, actor), f"run {by}"
            else:
                steps = self.by_person(robot, by)
                who = "follow its leader" if by == LEADER else "be driven from the page"
            session.confirm(f"{who} for {counted(self.episodes, 'episode')}")
            return session, self.run(session, path, steps)

    def by_person(self, robot: Robot, by: str, policy: Actor | None = None) -> Steps:
        """A `policy` drives until the person takes over. This moves nothing yet."""
        if by == LEADER:
            return self._acting(robot, Leader(robot, policy))
        if by == HAND:
            robot.guard.disarm()
            return lambda starts: nullcontext(guided(robot, islice(starts, self.episodes)))
        from imitate.commands.teleop import robot_teleoperation

        return lambda starts: robot_teleoperation(
            robot,
            starts,
            task=self.task,
            episodes=self.episodes,
            port=self.port,
            spacemouse=self.spacemouse,
            note=self.note,
            policy=policy,
        )

    def run(
        self,
        session: RobotSession,
        path: Path,
        steps: Steps,
        change: Callable[[Step], Step] = lambda step: step,
    ) -> Session:
        spec = session.robot.spec
        with (
            recording_session(path, spec, self.task, seed=self.seed, real_time=True) as recording,
            progress_bar("recording", self.episodes, "episodes") as bar,
            session.moving(),
            steps(recording.starts) as taken,
        ):
            for step in taken:
                recording.recorder.add(change(step))
                bar.update(len(recording.recorder.kept) - bar.n)
        return recording

    def _acting(self, robot: Robot, actor: Actor) -> Steps:
        pilot = robot.pilot(actor)
        return lambda starts: nullcontext(rollout(robot, pilot, islice(starts, self.episodes)))


def to_record(profile: Profile, cameras: str | None, image_size: str | int) -> dict[str, Feature]:
    """All of the profile's numbers, and the chosen cameras. Only names and sizes count here."""
    size = parse_size(image_size)
    for side, pixels in zip(("height", "width"), size, strict=True):
        require_between(f"the image {side}", pixels, SHORTEST_SIDE, LONGEST_SIDE)
    offered = [name for name, sensor in profile.observations.items() if sensor.is_camera]
    chosen = offered if cameras is None else parse_names(cameras)
    if strangers := [name for name in chosen if name not in offered]:
        raise unknown("camera", strangers[0], offered)
    numbers = [name for name in profile.observations if name not in offered]
    return {
        **dict.fromkeys(numbers, Feature("vector", (1,), "float64")),
        **dict.fromkeys(chosen, Feature("image", (*size, 3), "uint8")),
    }
