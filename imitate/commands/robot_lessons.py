"""Running a policy on a robot, for DAgger. The link is made anew for each round, so while the
policy trains, nothing can command the arm."""

import threading
from collections.abc import Container
from dataclasses import replace
from pathlib import Path

from imitate.commands.lessons import pupil_actor
from imitate.commands.live_player import warm_up
from imitate.commands.record_robot import RobotRecorder, to_record
from imitate.commands.robot_session import RobotSession, robot_session
from imitate.core.errors import InputError
from imitate.core.process import interruptible
from imitate.core.progress import counted
from imitate.core.spec import Spec, conflicts
from imitate.learn.dagger import with_takeovers_as_labels
from imitate.learn.demonstrations import Demonstrations
from imitate.policy.condition import CONDITION
from imitate.policy.network import Network
from imitate.policy.overlap import predicting_beside
from imitate.robot import console
from imitate.robot.mapping import Mapped


class RobotLessons:
    """As `Lessons`. A fault or an interruption sets `stop`."""

    def __init__(
        self,
        recorder: RobotRecorder,
        by: str,
        told: str | None,
        corrections: Path,
        stop: threading.Event,
        *,
        active: bool,
    ) -> None:
        self._recorder, self._by, self._told = recorder, by, told
        self._corrections, self._stop, self._active = corrections, stop, active
        self.session: RobotSession | None = None
        """The latest."""

    def measure(self, network: Network) -> None:
        """A robot's time is too dear for trials. `deploy` measures the policy that is kept."""

    def correct(self, network: Network, taught: Demonstrations, shown: Container[int]) -> None:
        try:
            with interruptible():
                self._correct(network, taught)
        except KeyboardInterrupt:
            self._stop.set()

    def _correct(self, network: Network, taught: Demonstrations) -> None:
        recorder, is_first = self._recorder, self.session is None
        profile, episodes = recorder.profile, counted(recorder.episodes, "episode")
        # Minutes have passed since any earlier yes, and someone may be within its reach by now.
        asks_again = not is_first and console.is_attended()
        if asks_again and not console.is_confirmed(
            f"The policy is saved. For another round, {profile.name} will go home and then run it "
            f"for {episodes}.\nIs everyone clear of it, and shall it go on?"
        ):
            return
        spec, shown = _without_condition(network.spec), _without_condition(taught.spec)
        needed = to_record(profile, "none", 96) | shown.observations | spec.observations
        yes = recorder.yes or asks_again
        with robot_session(profile, recorder.url, needed, yes=yes) as session:
            self.session, robot = session, session.robot
            if found := conflicts(shown, robot.spec):
                raise InputError(
                    f"corrections on {profile.name} could not be learned together with the "
                    f"demonstrations, since {found[0]}. Give a profile that says what they do."
                )
            with predicting_beside(1 / profile.rate):
                doubts = taught if self._active else None
                own = pupil_actor(network, 1, self._told, doubts, batched=False)
            warm_up(policy := Mapped(own, spec, robot.spec, None), robot)
            steps = recorder.by_person(robot, self._by, policy)
            session.confirm(f"run the policy for {episodes}, for you to take over from")
            recorder.run(session, self._corrections, steps, with_takeovers_as_labels)
        if session.stop_reason or session.stop.is_set():
            self._stop.set()


def _without_condition(spec: Spec) -> Spec:
    sensed = {name: feature for name, feature in spec.observations.items() if name != CONDITION}
    return replace(spec, observations=sensed)
