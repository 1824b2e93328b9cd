"""A robot as a person meets it in the page. Unlike a simulator, it has to be told to stand still,
and its scene may change meanwhile."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

from imitate.core.env import Outcome, Snapshot, Start
from imitate.core.spec import Array, Arrays
from imitate.robot.env import Robot
from imitate.robot.referee import FAILURE, SUCCESS
from imitate.web.console import Console
from imitate.web.robot_view import RobotView
from imitate.web.stage import LONGEST_SECONDS, Stage
from imitate.web.viewpoint import Viewpoint


class RobotStage(Stage):
    """The page takes the terminal's part as the referee. Each method may raise HaltedError."""

    def __init__(self, robot: Robot, view: RobotView, console: Console) -> None:
        super().__init__(robot, Viewpoint(robot), view, console)
        self._robot, self._cameras = robot, cycle(view.cameras or [None])
        self._is_resting = True
        self._chosen_on: Arrays = {}
        robot.referee.has_keys = False
        robot.horizon = round(LONGEST_SECONDS / self.period) + 2  # The stage's own limit is first.
        self.switch_view()

    def reset(self, worlds: Array, starts: Sequence[Start]) -> Snapshot:
        self.status.state = "homing"
        self._console.show(vars(self.status).copy())
        first = super().reset(worlds, starts)
        self._console.forget()  # What was pressed on the way home must not start the episode.
        self._chosen_on, self._is_resting = first.observations, True
        return first

    def step(self, worlds: Array, actions: Array) -> Outcome:
        if self._is_resting:
            # After a wait, the action answers what is seen now. The step that ended in the older
            # observation has not been handed on yet.
            self._chosen_on.update(self._now.observations)
        outcome = super().step(worlds, actions)
        self._chosen_on, self._is_resting = outcome.after.observations, False
        self.is_overtime = self.status.steps * self.period >= self._robot.profile.episodes.seconds
        return outcome

    def idle(self) -> Arrays:
        if not self._is_resting:
            self._robot.guard.rest()
            self._is_resting = True
        self._robot.guard.sleep(0)
        self._now = replace(self._now, observations=self._robot.observe())
        return super().idle()

    def judge(self, verdict: str) -> bool | None:
        """Keeping is a success, unless the robot's own referee has said otherwise."""
        if verdict == "keep" and self.status.success is None:
            return True
        return False if verdict == "fail" else self.status.success

    def conclude(self, success: bool | None) -> None:
        referee = self._robot.referee
        self._robot.guard.rest()
        if success is not None and referee.is_running:
            referee.tell(SUCCESS if success else FAILURE)
            referee.verdict()
        referee.abandon()

    def switch_view(self) -> None:
        self.status.view = self.viewpoint.camera = next(self._cameras)
