"""A person at the page as an Actor, perhaps taking turns with a policy."""

import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np

from imitate.core.actor import Actor, Decision
from imitate.core.spec import Array, Arrays
from imitate.web.console import VERDICTS, Console, Input, Message
from imitate.web.controls import SLOTS, Bank, derive_controls
from imitate.web.spacemouse import SpaceMouse
from imitate.web.stage import Stage
from imitate.web.steering import Steering

PERSON, POLICY = "person", "policy"
POLL_SECONDS = 0.02
"""How often to look at what cannot wake a waiting person: Ctrl-C, and a SpaceMouse."""
SPACEMOUSE_SPEED = 0.6
NO_BANK = Bank("", ())


class Verdict(Exception):  # noqa: N818
    """The person ends the episode where it stands, with no further action."""

    def __init__(self, name: str) -> None:
        self.name = name


class Person:
    """Acts in one world. While nobody drives, `decide` waits, and so the world does too.

    The extra `paused` is the seconds for which it waited within the episode.
    """

    def __init__(
        self,
        stage: Stage,
        steering: Steering,
        console: Console,
        stop: threading.Event,
        policy: Actor | None = None,
        spacemouse: SpaceMouse | None = None,
    ) -> None:
        self._stage, self._console = stage, console
        self._stop, self._policy, self._spacemouse = stop, policy, spacemouse
        self._steering = steering
        self._worlds, self._seeds = np.zeros(1, int), [0]
        self._verdict: str | None = None
        self._was_unsure = self._was_overtime = False

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        self._worlds, self._seeds = worlds, list(seeds)
        self._verdict, self._was_unsure, self._was_overtime = None, False, False
        self._hand_to(POLICY if self._policy else PERSON)

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        status = self._stage.status
        if not status.steps:
            self._steering.begin(observations, self._stage.resting_action())
        self._stage.refresh()
        self._stage.wait()
        due, paused = time.monotonic(), 0.0
        given = self._listen(0.0)
        while (action := self._act(given, observations)) is None:
            if self._steering.is_coasting:
                action = self._steering.steer(NO_BANK, np.zeros(SLOTS))
                break
            if self._verdict:
                raise Verdict(self._verdict)
            observations = self._stage.idle()
            given = self._listen(POLL_SECONDS)
            paused = time.monotonic() - due if status.steps else 0.0
        self._stage.leave_out(paused)
        return Decision(action[None], status.driver, {"paused": np.array([paused])})

    def judge(self) -> NoReturn:
        """Wait for the Verdict on an episode that the task has ended."""
        self._stage.status.state = "ended"
        while not self._verdict:
            self._stage.idle()
            self._listen(POLL_SECONDS)
        raise Verdict(self._verdict)

    def _listen(self, patience: float) -> Input:
        given = self._console.read(patience)
        name = given.command.type if given.command else None
        if name == "view":
            self._stage.switch_view()
        if self._stop.is_set():
            name = "finish"
        if name in VERDICTS and (name not in ("keep", "fail") or self._stage.status.steps):
            self._verdict = self._verdict or name
        if self._spacemouse:
            pushes, clicked = self._spacemouse.read()
            if given.is_present:
                grip = Message("grip") if clicked else None
                pushes = np.clip(given.pushes + pushes * SPACEMOUSE_SPEED, -1, 1)
                given = replace(given, pushes=pushes, command=given.command or grip)
        return given

    def _act(self, given: Input, observations: Arrays) -> Array | None:
        """The next action, or None to hold still."""
        status = self._stage.status
        name = given.command.type if given.command else None
        if self._verdict:
            return None
        if not given.is_present or name == "pause":
            status.state = "paused" if status.state == "running" else status.state
            return None

        controls = derive_controls(self._steering.spec, self._stage.viewpoint.azimuth())
        bank = controls.banks[given.bank % len(controls.banks)] if controls.banks else NO_BANK
        is_pushing = any(given.pushes[axis.slot] for axis in bank.axes)
        if is_pushing or name in ("grip", "choose"):
            status.state, status.driver = "running", PERSON
        elif name == "swap" and self._policy:
            status.state = "running"
            self._hand_to(PERSON if status.driver == POLICY else POLICY)
        elif name == "start":
            status.state = "running"
        if bank.gripper and name == "grip":
            self._steering.toggle(bank.gripper)
        status.is_closed = bank.gripper is not None and self._steering.is_closed(bank.gripper)

        if status.state != "running":
            return None
        if status.driver == POLICY:
            return self._ask_policy(observations)
        self._was_unsure, self._was_overtime = False, self._stage.is_overtime
        if not controls.choices:
            return self._steering.steer(bank, given.pushes)
        if given.command and name == "choose" and given.command.choice < len(controls.choices):
            feature = self._stage.spec.action
            return np.full(feature.shape, controls.choices[given.command.choice], feature.dtype)
        return None

    def _ask_policy(self, observations: Arrays) -> Array | None:
        """Each of the two reasons to hold is given once, so the person can let the policy go on."""
        assert self._policy is not None
        if self._stage.is_overtime and not self._was_overtime:
            self._stage.status.state, self._was_overtime = "overtime", True
            return None
        decision = self._policy.decide(self._worlds, observations)
        was_unsure, self._was_unsure = self._was_unsure, bool(np.any(decision.extras.get("unsure")))
        if self._was_unsure and not was_unsure:
            self._stage.status.state = "unsure"
            self._hand_to(POLICY)  # Its chunk would go on from an action that was never taken.
            return None
        self._steering.follow(decision.actions[0])
        return decision.actions[0]

    def _hand_to(self, driver: str) -> None:
        self._stage.status.driver = driver
        if self._policy and driver == POLICY:
            self._policy.reset(self._worlds, self._seeds)
