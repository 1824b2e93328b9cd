"""Judging a coarse-to-fine policy by what only the simulator knows: where the objects are."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from imitate.coarse_to_fine.acting import ESTIMATE, PHASE, STAGE, Phase, Routine
from imitate.coarse_to_fine.arm import POSE
from imitate.coarse_to_fine.belief import Fusion
from imitate.coarse_to_fine.learning import Material
from imitate.coarse_to_fine.poses import least_turn, length, placement_of, planar
from imitate.coarse_to_fine.stages import Stage
from imitate.core.env import Env, Start
from imitate.core.episode import Episode, collect
from imitate.core.progress import episode_progress
from imitate.core.rollout import rollout
from imitate.core.spec import Array
from imitate.envs.cameras import rig_for


@dataclass(frozen=True)
class Approach:
    """One stage of one trial. An error is a distance in metres, and then an angle in radians."""

    place: Array
    """The object's x and y."""
    rises: Array
    """The hand's height above the bottleneck, at each step with an estimate."""
    errors: Array
    """Of those estimates."""
    arrival: Array | None
    """The error of the hand itself as it left the bottleneck, if it did."""


@dataclass(frozen=True)
class Trial:
    success: bool
    steps: int
    stop_reason: str | None
    approaches: dict[int, Approach]
    """By stage, of those that were begun and whose object the simulator names."""


def run_trials(
    env: Env,
    material: Material,
    routine: Routine,
    starts: list[Start],
    fusion: Fusion = Fusion.LAST_INCH,
) -> list[Trial]:
    actor = rig_for(env, routine.arm.spec).showing(routine.actor(fusion))
    names = [
        name
        for name, feature in env.spec.observations.items()
        if feature.source == "simulator" and feature.shape == (7,) and feature.quaternions
    ]
    judges = {
        index: _Judge(material, stage, name, routine.skills[index].sight.symmetry)
        for index, stage in enumerate(material.stages())
        if (name := _object_of(material, stage, names))
    }
    return [
        Trial(
            bool(episode.success),
            len(episode),
            episode.stop_reason,
            {
                i: judge.approach(episode, i)
                for i, judge in judges.items()
                if i in episode.extras[STAGE]
            },
        )
        for episode in collect(episode_progress(rollout(env, actor, starts), "trying", len(starts)))
    ]


def _object_of(material: Material, stage: Stage, names: Iterable[str]) -> str | None:
    """The nearest thing that stood still while the hand came down to it."""
    states, hand = material.demonstration.states or {}, material.demonstration.observations[POSE]
    steps = [stage.entry, stage.contact]
    places = {n: states[n][steps, :3] for n in names if len(states.get(n, ())) > stage.contact}
    descent = length(np.diff(hand[steps][:, :3], axis=0)[0])
    still = [name for name, own in places.items() if length(own[1] - own[0]) <= descent / 2]
    return min(still, key=lambda n: length(places[n][0] - hand[stage.contact][:3]), default=None)


class _Judge:
    """The true bottleneck stands to the object as it did in the demonstration."""

    def __init__(self, material: Material, stage: Stage, name: str, symmetry: int) -> None:
        self._arm, self._name, self._symmetry = material.arm, name, symmetry
        bottleneck = stage.bottleneck(material.arm.path(material.demonstration))
        shown = self._placements(material.demonstration.state_at(stage.entry)[name])
        self._truth = placement_of(np.linalg.inv(planar(shown)) @ bottleneck)
        self._height = bottleneck[2, 3]

    def approach(self, episode: Episode, index: int) -> Approach:
        own, phases = episode.extras[STAGE] == index, episode.extras[PHASE]
        objects, hands = (
            self._placements(episode.observations[self._name][:]),
            episode.observations[POSE],
        )
        steps, arrival = np.flatnonzero(own & (phases == Phase.APPROACH)), None
        # A replay's first pose is the bottleneck, where the hand comes to rest.
        for step in np.flatnonzero(own & (phases == Phase.REPLAY))[1:2]:
            arrival = self._errors(objects[step], self._placements(hands[step]))
            arrival[0] = np.hypot(arrival[0], hands[step][2] - self._height)
        errors = self._errors(objects[steps], episode.extras[ESTIMATE][steps])
        return Approach(
            objects[own.argmax(), :2], hands[steps][:, 2] - self._height, errors, arrival
        )

    def _placements(self, poses: Array) -> Array:
        return placement_of(self._arm.read({POSE: poses}).pose)

    def _errors(self, objects: Array, hands: Array) -> Array:
        """From the nearest of the bottlenecks that a symmetric object has."""
        seen = placement_of(np.linalg.inv(planar(objects)) @ planar(hands))
        turn = least_turn(seen[..., 2] - self._truth[2], self._symmetry)
        twin = (seen[..., 2] - self._truth[2] - turn)[..., None] * (0, 0, 1)
        nearest = placement_of(planar(twin) @ planar(self._truth))
        return np.stack([length((seen - nearest)[..., :2]), np.abs(turn)], axis=-1)
