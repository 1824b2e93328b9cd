"""An Actor that follows segments, strays on purpose, and labels each step with the right move.

Clean demonstrations never show the way back from a mistake. These are executed with noise, as in
DART (Laskey et al., 2017), and now and then with a shove, which is not learned from.
"""

import math
from collections.abc import Sequence

import numpy as np

from imitate.coarse_to_fine.poses import length
from imitate.core.actor import DISCARDED, Decision
from imitate.core.episode import LABEL, LABELLED
from imitate.core.spec import Array, Arrays
from imitate.multiplying.following import Follower
from imitate.multiplying.scenes import Scene, Sight
from imitate.multiplying.segments import Descent, Segment, Stroke

FINISHED = "finished"
STEPS_A_SEGMENT = 80
REST = 10
"""Steps at the end, which teach a clone to stay there."""
NOISE = np.array([0.15, 0.15, 0.15, 0.05, 0.05, 0.15])
"""Deviations of the move and the turn, in strides."""
NOISE_FADES = 0.02
"""Where there is less leeway than so many metres, so that fine work can succeed."""
SHOVES, SHOVED_WITHIN, MOST_SHOVES = 0.15, (0.015, 0.09), 2
"""The chance at each step within that many metres of a descent's end; and the limit an episode."""
SHOVED_BY, SHOVED_AT_FIRST_BY = (0.02, 0.06), (0.04, 0.12)
"""Metres sideways."""
FUMBLES = 0.25
"""The share of shoves that also close empty fingers."""


class Demonstrator:
    def __init__(self, plans: Sequence[Sequence[Segment]], scene: Scene, noise: float) -> None:
        self._plans, self._scene, self._noise = plans, scene, noise
        self._attempts: dict[int, _Attempt] = {}
        self.horizon = max(map(_patience, plans))

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        for world, seed in zip(worlds, seeds, strict=True):
            # The task draws its start from the bare seed.
            random = np.random.default_rng([seed, *b"multiply"])
            plan = self._plans[int(random.integers(len(self._plans)))]
            self._attempts[world] = _Attempt(plan, self._scene, self._noise, random)

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        sight, attempts = self._scene.see(observations), [self._attempts[w] for w in worlds]
        steps = [attempt.step(sight[row]) for row, attempt in enumerate(attempts)]
        actions, labels, labelled = map(np.array, zip(*steps, strict=True))
        extras = {LABEL: labels.astype(np.float32), LABELLED: labelled}
        return Decision(actions, "multiply", extras, [each.stop_reason for each in attempts])


class _Attempt:
    def __init__(
        self, plan: Sequence[Segment], scene: Scene, noise: float, random: np.random.Generator
    ) -> None:
        self._follower = Follower(plan, scene.things)
        self._scene, self._noise, self._random = scene, noise, random
        self._steps_left, self._rest_left, self._shoves_left = _patience(plan), REST, MOST_SHOVES
        self._shove: list[Array] = []
        if random.random() < noise / 2:  # So that not every approach is from home.
            self._begin_shove(SHOVED_AT_FIRST_BY, random.uniform(0, 0.05), plan[0].opening)

    @property
    def stop_reason(self) -> str | None:
        """An attempt that drags on is no example to follow, even if it happens to succeed."""
        return FINISHED if self._rest_left <= 0 else None if self._steps_left > 0 else DISCARDED

    def step(self, now: Sight) -> tuple[Array, Array, bool]:
        """The action to execute, the one to learn, and whether to learn it."""
        follower, scene, random = self._follower, self._scene, self._random
        twist, opening = follower.move(now)
        parts = twist.reshape(2, 3)
        twist = (parts / np.maximum(length(parts) / scene.stride, 1)[:, None]).ravel()
        label = scene.action(twist, opening)
        self._steps_left -= 1
        self._rest_left -= follower.is_done

        if not self._shove and self._is_time_to_shove():
            self._shoves_left -= 1
            fumbles = random.random() < FUMBLES
            # Often all the way down, as when an object is nudged and the hand notices too late.
            drop = min(random.uniform(0, 2), 1.2) * follower.height
            self._begin_shove(SHOVED_BY, drop, 0.0 if fumbles else opening)
        if self._shove:
            return self._shove.pop(), label, False
        # A stroke's place on the table cannot be seen once it has begun, but its height can.
        is_descent = isinstance(follower.segment, Descent)
        share = min(follower.leeway / NOISE_FADES, 1) if is_descent else (0, 0, 1, 1, 1, 0)
        noise = self._noise * NOISE * share * random.normal(size=6) * scene.stride.repeat(3)
        return scene.action(twist + noise, opening), label, True

    def _is_time_to_shove(self) -> bool:
        near, far = SHOVED_WITHIN
        is_due = (
            isinstance(self._follower.segment, Descent) and near < self._follower.remaining < far
        )
        return is_due and self._shoves_left > 0 and self._random.random() < self._noise * SHOVES

    def _begin_shove(self, sideways: tuple[float, float], drop: float, opening: float) -> None:
        random, (pace, turning) = self._random, self._scene.stride
        distance, bearing = random.uniform(*sideways), random.uniform(0, 2 * np.pi)
        move = np.array([distance * np.cos(bearing), distance * np.sin(bearing), -drop])
        steps = math.ceil(np.abs(move).max() / pace)
        twist = np.append(move / steps, (0, 0, random.uniform(-turning, turning)))
        self._shove = [self._scene.action(twist, opening)] * steps


def _patience(plan: Sequence[Segment]) -> int:
    """The steps after which an attempt is given up."""
    return (
        sum(len(each.poses) if isinstance(each, Stroke) else STEPS_A_SEGMENT for each in plan)
        + REST
    )
