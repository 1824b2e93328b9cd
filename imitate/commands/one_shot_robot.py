"""`one-shot` gathering on a robot. Each step is recorded as it is taken, so a run that is cut short
in any way is taken up where it stopped."""

import hashlib
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from imitate.coarse_to_fine.gathering import ADVICE, Headway, Volume, filmed_steps, gatherer
from imitate.coarse_to_fine.learning import Material
from imitate.coarse_to_fine.pieces import headway, joined
from imitate.coarse_to_fine.scripts import FINISHED
from imitate.commands.figures import require_png
from imitate.commands.one_shot import Unfinished
from imitate.commands.one_shot_commanded import as_commanded
from imitate.commands.one_shot_material import Plan, save_views
from imitate.commands.one_shot_sweep import Sweep
from imitate.commands.recording_session import recording_session
from imitate.commands.robot_session import robot_session
from imitate.core.env import Start
from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.process import Interrupted, SafetyStop
from imitate.core.progress import log
from imitate.core.rollout import rollout
from imitate.core.spec import Spec, conflicts
from imitate.data.formats.folder import episode_ids, read_header
from imitate.data.opening import open_dataset
from imitate.data.store import prepare_folder
from imitate.robot.console import INTERRUPTED
from imitate.robot.mapping import Mapped
from imitate.robot.meaning import action_of
from imitate.robot.profile import Profile

PICTURE = "volume.png"


@dataclass(frozen=True)
class RobotGathering:
    plan: Plan
    profile: Profile
    url: str | None
    yes: bool
    views: Path
    """The dataset to make."""
    picture: Path | None
    seed: int

    def material(self, volume: Volume, task: str | None, *, overwrite: bool) -> Material:
        """Raises Interrupted or SafetyStop, with what is `Unfinished`."""
        profile = self.profile
        self._require_fit(Spec(self.plan.arm.spec.observations, *action_of(profile), profile.rate))
        plan = as_commanded(self.plan, profile)
        sweep = Sweep.of(plan, volume, profile)
        if self.picture:
            require_png(self.picture, overwrite=overwrite or self._folder.is_dir())

        def gather() -> Episode:
            if not (pieces := self._pieces()) or pieces[-1].stop_reason != FINISHED:
                self._go_on(plan, sweep, pieces)
            return joined(self._pieces(), list(plan.arm.spec.observations))

        material = save_views(plan, task, self.views, gather, overwrite=overwrite)
        if (self._folder / PICTURE).exists():
            shutil.move(self._folder / PICTURE, self.views)
        shutil.rmtree(self._folder)
        return material

    @property
    def _folder(self) -> Path:
        return self.views.with_name(f"{self.views.name}.unfinished")

    @property
    def _subject(self) -> str:
        """What the pieces are of, which they keep as their task."""
        digest = hashlib.sha256(self.plan.demonstration.actions.tobytes()).hexdigest()[:12]
        return f"views for {digest} at {','.join(str(stage.entry) for stage in self.plan.stages)}"

    def _pieces(self) -> list[Episode]:
        if not read_header(self._folder, episode_ids(self._folder)):
            return []
        dataset = open_dataset(self._folder)
        if dataset.task != self._subject:
            raise InputError(
                f"{self._folder} was begun for another demonstration, or other --bottlenecks. "
                "Choose another folder with --views, or remove that one."
            )
        return [dataset.read(name) for name in dataset.ids()]

    def _go_on(self, plan: Plan, sweep: Sweep, pieces: list[Episode]) -> None:
        earlier, began = headway(pieces), time.perf_counter()
        needed, left = plan.arm.spec, self._left(earlier)
        seed = self.seed + len(pieces)
        script = gatherer(
            plan.arm, plan.demonstration, plan.stages, sweep.volume, plan.images, seed, earlier
        )
        with robot_session(self.profile, self.url, needed.observations, yes=self.yes) as session:
            robot = session.robot
            self._require_fit(robot.spec)
            robot.is_judged, robot.referee.scene = False, "restore"
            actor = robot.pilot(Mapped(script, needed, robot.spec, None))
            prepare_folder(self._folder)
            sweep.draw(picture := self.picture or self._folder / PICTURE)
            if earlier:
                log.info(f"going on from the {self._count(earlier):,} views in {self._folder}")
            log.warning(f"{sweep.words()}\n{picture} shows it.")
            lasting = f"sweep that volume for about {sweep.seconds(left):.0f} s"
            log.info(f"it will {lasting}; training needs no arm")
            session.confirm(lasting)
            with (
                recording_session(self._folder, robot.spec, self._subject, real_time=True) as own,
                session.moving(),
            ):
                for step in filmed_steps(rollout(robot, actor, [Start(0)]), sum(left)):
                    own.recorder.add(step)
        pieces = self._pieces()
        reason = session.stop_reason or pieces[-1].stop_reason
        if reason != FINISHED:
            count, wanted = self._count(headway(pieces)), plan.images * len(plan.stages)
            seconds = time.perf_counter() - began
            result = Unfinished(str(self._folder), count, wanted, str(reason), seconds)
            if reason == INTERRUPTED:
                raise Interrupted(result)
            raise SafetyStop(session.stop_reason or f"{reason}. {ADVICE}", result)

    def _left(self, earlier: dict[int, Headway]) -> list[int]:
        had = (earlier[s.entry].views if s.entry in earlier else 0 for s in self.plan.stages)
        return [max(0, self.plan.images - views) for views in had]

    def _count(self, earlier: dict[int, Headway]) -> int:
        return sum(own.views for own in earlier.values())

    def _require_fit(self, offered: Spec) -> None:
        if found := conflicts(self.plan.arm.spec, offered):
            raise InputError(
                f"{self.plan.dataset.path} does not fit {self.profile.name}, where "
                f"{'; '.join(found[:3])}. Give the profile that it was recorded with."
            )
