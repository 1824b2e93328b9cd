"""From a demonstration and gathered views to a Routine. No arm moves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from imitate.coarse_to_fine.acting import Routine
from imitate.coarse_to_fine.arm import CAMERA, Arm, Path
from imitate.coarse_to_fine.belief import Belief, Fusion
from imitate.coarse_to_fine.gathering import FILMING, LADEN, NONE
from imitate.coarse_to_fine.poses import length, planar
from imitate.coarse_to_fine.replay import brisk
from imitate.coarse_to_fine.skill import Skill, View
from imitate.coarse_to_fine.stages import Stage, split
from imitate.coarse_to_fine.survey import survey
from imitate.coarse_to_fine.training import train
from imitate.coarse_to_fine.visibility import table_colour, with_visibility
from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.core.spec import Array

DISPLACED, SIGNIFICANT = (0.002, 0.002, np.radians(2)), 6
"""A difference in x, y or yaw is the estimate's own if it is less than the first, or than so many
of its expected errors."""
MOST_COMPARED = 40


@dataclass(frozen=True)
class Material:
    """All that a policy is learned from."""

    arm: Arm
    demonstration: Episode
    gathered: Episode

    def stages(self) -> list[Stage]:
        entries = set(self.gathered.extras[FILMING].astype(int).tolist()) - {int(NONE)}
        return split(self.arm.path(self.demonstration), sorted(entries))

    def steps(self, note: str, stage: Stage) -> Array:
        return np.flatnonzero(self.gathered.extras[note] == stage.entry)

    def far_and_laden(self, stage: Stage) -> Array:
        """The steps that show what the hand's load hides, if it has one."""
        steps = self.steps(LADEN, stage)
        heights = self.arm.path(self.gathered).poses[steps, 2, 3]
        return steps[heights > heights.max(initial=-np.inf) - 0.05]

    def poses(self, stage: Stage) -> Array:
        """Of the hand, for each of a stage's views."""
        return self.arm.path(self.gathered).poses[self.steps(FILMING, stage)]


def learn(material: Material, updates: int, seed: int, symmetries: Sequence[int] = ()) -> Routine:
    """`symmetries`, one for each stage, are found from the views unless given."""
    shown, stages = material.arm.path(material.demonstration), material.stages()
    images, skills = material.gathered.observations[CAMERA], []
    for index, stage in enumerate(stages):
        try:
            found = survey(
                images[material.steps(FILMING, stage)],
                material.poses(stage),
                images[material.far_and_laden(stage)],
                shown.poses[stage.contact],
                symmetries[index] if symmetries else None,
            )
            eyes = train(found, updates, seed)
        except InputError as error:
            raise InputError(f"stage {index + 1}: {error}") from None
        path = brisk(stage.replayed(shown))
        skill = Skill(found.sight, found.visible, eyes, _beside(found.placement, path))
        approach = np.arange(stages[index - 1].end if index else 0, stage.entry + 1)
        placement = as_demonstrated(skill, found.placement, material, approach)
        skills.append(replace(skill, path=_beside(placement, path)))
    lookout = np.ptp(material.poses(stages[0])[:, 2, 3])
    return Routine(material.arm, skills, float(lookout))


def _beside(placement: Array, path: Path) -> Path:
    """The path in the frame of an object with that placement."""
    return path.carried(np.linalg.inv(planar(placement)))


def as_demonstrated(skill: Skill, gathered: Array, material: Material, approach: Array) -> Array:
    """The object's placement in those steps of the demonstration, given the one it was filmed in.

    A person never puts it back exactly.
    """
    shown = material.arm.path(material.demonstration)
    poses, bottleneck = shown.poses[approach], skill.bottleneck(gathered)
    # The camera is calibrated only for the tilt that the hand has at the bottleneck.
    level = length(poses[:, 2, :3] - bottleneck[2, :3]) < 0.01
    steps = approach[level & (poses[:, 2, 3] >= bottleneck[2, 3])]
    if not len(steps):
        return gathered
    steps = np.unique(steps[np.linspace(0, len(steps) - 1, MOST_COMPARED).astype(int)])
    images = with_visibility(material.demonstration.observations[CAMERA][steps], skill.visible)
    eyes = skill.sight.camera.poses(shown.poses[steps], shown.poses[np.maximum(steps - 1, 0)])
    belief, table = Belief(skill, Fusion.LAST_INCH, 0), table_colour(images[0])
    for image, hand, eye in zip(images, shown.poses[steps], eyes, strict=True):
        belief.update(View(image, hand, eye, table))
    if belief.placement is None or belief.doubt():
        log.info("the demonstration shows the object too little to check that it was put back")
        return gathered
    change = np.abs(belief.placement - gathered)
    if (change < np.maximum(DISPLACED, SIGNIFICANT * belief.least_error())).all():
        return gathered
    distance, turn = length(change[:2]), change[2]
    log.info(
        f"the object stood {1000 * distance:.0f} mm and {np.degrees(turn):.0f}° from where it did "
        "in the demonstration; the policy allows for that"
    )
    return belief.placement
