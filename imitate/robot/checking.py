"""All that would keep a policy from running on a robot, found at once and with no motion."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np

from imitate.core.actor import Actor, Reflex
from imitate.core.errors import InputError, first_line
from imitate.core.spec import Feature, Spec
from imitate.robot.connecting import connect
from imitate.robot.driving.drivers import TYPES
from imitate.robot.driving.guard import WATCH, HaltedError
from imitate.robot.dry_run import DryRun, DryStep, Muted
from imitate.robot.env import HEARING
from imitate.robot.mapping import Mapped
from imitate.robot.meaning import action_of
from imitate.robot.profile import Profile
from imitate.robot.senses import Hearing, Senses, mismatch

LISTENING = 1.0
"""Seconds over which rates are measured and gaps looked for."""
CLOCKS_APART = 0.1
"""Seconds. MoveIt Servo drops a twist that seems older than this."""


class Check:
    """`needed` and `statement` are as for `Mapped`."""

    def __init__(self, profile: Profile, needed: Spec, statement: str | None) -> None:
        self._profile, self._needed, self._statement = profile, needed, statement
        self._ideal = Spec(needed.observations, *action_of(profile))
        """The robot's action, with nothing else that could conflict."""
        self.problems: list[str] = []
        self.notes: list[str] = []
        """What is worth knowing, but would not stop a run."""
        self.hearings: list[Hearing] = []
        self.steps: list[DryStep] = []
        self.action_names = self._ideal.action.names or ()

    def run(self, url: str, make_actor: Callable[[Spec], Actor]) -> None:
        profile, provided = self._profile, {}
        if profile.untried:
            self.notes.append(f"{profile.name} has never been tried on hardware.")
        self._try_fit(self._ideal)
        self._try_fit(replace(self._ideal, rate=profile.rate))
        for name, feature in self._needed.observations.items():
            with self._noting():
                profile.sensors({name: feature})
                provided[name] = feature
        fits = not self.problems
        with self._noting(), closing(Muted(connect(url))) as transport:
            self._find_topics(transport.topics())
            sizes = {n: (f.shape[0], f.shape[1]) for n, f in provided.items() if f.kind == "image"}
            senses = Senses(transport, profile.sensors(provided), sizes)
            dry_run = DryRun(profile, transport, senses)
            known = len(self.problems)
            self._listen(senses)
            for name, feature in senses.features.items():
                self._compare(name, feature)
            if not any(heard.problem for heard in self.hearings):
                with self._noting():
                    dry_run.await_stops()
            with self._noting("a run would stop at once: {}."):
                dry_run.inspect()
            if fits and len(self.problems) == known:
                offered = replace(self._ideal, observations=senses.features, rate=profile.rate)
                self._act(dry_run, make_actor(offered))

    def _try_fit(self, offered: Spec) -> None:
        """A refusal gives only its first causes, so each part of the robot is tried alone."""
        with self._noting():
            Mapped(Reflex("nobody", lambda _: np.empty(0)), self._needed, offered, self._statement)

    def _compare(self, name: str, feature: Feature) -> None:
        self._try_fit(
            replace(self._ideal, observations=self._needed.observations | {name: feature})
        )
        wanted = self._needed.observations.get(name, feature)
        if feature.kind == "image" and feature.dtype != wanted.dtype:
            self.notes.append(
                f"'{name}' comes as {feature.dtype}, but was {wanted.dtype} in training. If its "
                "unit differs, give it a 'scale'."
            )

    def _find_topics(self, published: dict[str, str]) -> None:
        if not published:
            self.notes.append(
                "the robot does not list its topics, so no controller was looked for."
            )
            return
        profile = self._profile
        expected = [
            (f"the controller of '{name}'", group.topic, TYPES[group.controller])
            for name, group in profile.groups.items()
            if not group.controller.endswith("action")
        ]
        # Nobody need publish on our own stop topic until they want to.
        stops = {name: stop for name, stop in profile.stops.items() if name != "stop"}
        expected += [(f"the stop '{name}'", s.topic, s.type) for name, s in stops.items()]
        for what, topic, type in expected:
            if why := mismatch(topic, type, published):
                self.problems.append(f"{what}, {topic}, {why}.")
        self.notes += [
            f"{gripper.topic} is an action, which cannot be checked without moving '{name}'."
            for name, gripper in profile.grippers.items()
            if gripper.takes_goals
        ]

    def _listen(self, senses: Senses) -> None:
        passing = None
        try:
            senses.wait(HEARING)
        except InputError:
            pass  # The report has each cause.
        else:
            for _ in range(round(LISTENING / WATCH)):
                time.sleep(WATCH)
                passing = passing or senses.fault()
        self.hearings = senses.report()
        lasting = [heard.problem for heard in self.hearings if heard.problem]
        self.problems += lasting or ([f"for a moment, {passing}."] if passing else [])
        rate = self._profile.rate
        self.notes += [
            f"'{heard.name}' comes at {heard.rate:.3g} Hz, so at {rate:g} actions a second some "
            "steps see nothing new."
            for heard in self.hearings
            if heard.rate and heard.rate < 0.9 * rate
        ]
        leads = [h.clock_ahead + h.age for h in self.hearings if h.clock_ahead and h.age]
        if abs(lead := max(leads, key=abs, default=0.0)) > CLOCKS_APART:
            self.notes.append(
                f"some stamps are {abs(lead):.3g} s {'ahead of' if lead > 0 else 'behind'} this "
                "computer's clock. Synchronise the clocks: a controller may drop our commands as "
                "old, and a constant delay would look just the same."
            )

    def _act(self, dry_run: DryRun, actor: Actor) -> None:
        self.steps = dry_run.steps
        try:
            dry_run.act(actor)
        except HaltedError as stop:
            if "'jump'" in str(stop) and not dry_run.is_home():
                self.notes.append(f"{stop}. A run goes home first, so check again from there.")
            else:
                self.problems.append(f"a run would stop at once: {stop}.")
        except InputError as error:
            self.problems.append(str(error))
        except Exception as error:
            self.problems.append(f"the policy failed: {type(error).__name__}: {first_line(error)}.")

    @contextmanager
    def _noting(self, form: str = "{}") -> Iterator[None]:
        try:
            yield
        except (InputError, HaltedError) as error:
            if (problem := form.format(error)) not in self.problems:
                self.problems.append(problem)
