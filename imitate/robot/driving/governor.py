"""Governor: moves one arm's target, and never beyond a limit. It has no clock, thread or socket."""

import math
from collections import deque

import numpy as np

from imitate.core.spec import Array
from imitate.envs.arm.leash import restraint
from imitate.robot.drive_settings import Arm
from imitate.robot.driving.spaces import Joints, Poses, Space

RESTING_AFTER = 2.0
"""Periods without a command, after which an arm is taken to stand still."""
ANCHORING = 0.2
"""Twists drift. At each step that the arm follows, this share of the drift is forgiven."""
QUATERNION_TOLERANCE = 0.5
JITTER, LONGEST_LEASH_LAG = 0.02, 0.14
"""Seconds that the leash allows beyond a measured latency, and the most for the two together."""


class BreachError(Exception):
    """Something that no clipping can make safe. The text follows the arm's name."""


class Governor:
    """Steps are changes of the target over one period. Call `restart` first."""

    def __init__(self, arm: Arm, joints: tuple[str, ...], rate: float) -> None:
        self._arm, self._period = arm, 1 / rate
        self.space: Space = Poses() if arm.is_cartesian else Joints(joints)
        limits, each = arm.limits, self.space.each
        self._largest_step = each(limits.speed) / rate
        self._largest_change = each(limits.acceleration) / rate**2
        self._jump, self._tracking_error = each(limits.jump), each(limits.tracking_error)
        self._leash = None if arm.leash is None else each(arm.leash)
        self._leash_lag = arm.lag
        self._per_action = each(arm.scale or 1.0) / (rate if arm.mode == "velocity" else 1)
        self._low = np.array(limits.workspace_low if arm.is_cartesian else limits.joint_low)
        self._high = np.array(limits.workspace_high if arm.is_cartesian else limits.joint_high)

    def restart(self, place: Array) -> None:
        """Put the target here, at rest."""
        self.target, self.step = place, np.zeros(len(self.space.axes))
        self._recent = deque([(-math.inf, place)])
        """Targets with the times that they were set, from the last that should be reached."""
        self._last_measured = place

    def allow_for(self, latency: float) -> None:
        """Keep the leash from taking an arm that answers so late for one that is blocked. The
        limits still go by the profile's `lag`."""
        self._leash_lag = max(self._arm.lag, min(latency + JITTER, LONGEST_LEASH_LAG))

    def rest(self) -> None:
        """Keep the target, and still give the arm its time to get there."""
        self.step = 0 * self.step

    def give_way(self, measured: Array, now: float) -> bool:
        """Put the target where the arm is. False if it cannot have strayed so far since the last
        look: a sensor has leapt, and following it would fling the arm."""
        believable = self._tracking_error + np.maximum(self._tracking_error, self._largest_step)
        if (np.abs(self.lead(measured, now)) > believable).any():
            return False
        self.restart(self.bounded(measured))
        return True

    def obey(self, action: Array, measured: Array, now: float) -> Array:
        """Move the target as far as the limits let this action. Returns the action as executed."""
        if not np.isfinite(action).all():
            raise BreachError(f"was given the action {action.tolist()}, which is not finite")
        if self._arm.mode == "absolute":
            return self._obey_absolute(action, measured, now)
        bound = np.inf if self._arm.scale is None else 1.0
        action = action.clip(-bound, bound)
        wanted = action * self._per_action
        self._require_no_jump(wanted)
        if self._leash is not None:
            lead = self._lead(measured, now, self._leash_lag)
            share, excess = restraint(lead, wanted, self._leash)
            wanted = share * wanted - excess
        self._advance(_within(wanted, self._largest_step), measured, now)
        # The leash is part of what an action means, as in simulation. The limits are not.
        refused = wanted - self.step
        if np.abs(refused).max() < 1e-9:
            return action
        return (action - refused / self._per_action).clip(-bound, bound)

    def approach(self, goal: Array, measured: Array, now: float, pace: float = 1.0) -> bool:
        """One step straight to `goal`, at this share of the speed limit. True if it arrives."""
        way = self.space.between(self.target, goal)
        without_overshoot = np.maximum(self._stoppable(np.abs(way)), self._largest_change)
        largest = np.minimum(pace * self._largest_step, without_overshoot)
        self._advance(_within(way, largest), measured, now)
        return bool(np.abs(way - self.step).max() < 1e-9)

    def lead(self, measured: Array, now: float) -> Array:
        """How far the arm is from every target that it could fairly be at by now."""
        return self._lead(measured, now, self._arm.lag)

    def require_tracking(self, measured: Array, now: float) -> None:
        found = "is {:.3g} from its target along {}, where the limit 'tracking_error' is {:g}"
        require_within(self.lead(measured, now), self._tracking_error, self.space.axes, found)

    def is_resting(self, now: float) -> bool:
        return now - self._recent[-1][0] > RESTING_AFTER * self._period

    def bounded(self, place: Array) -> Array:
        """The nearest place within the joints' ranges, or within the workspace."""
        count = len(self._low)
        return np.concatenate([place[:count].clip(self._low, self._high), place[count:]])

    def _lead(self, measured: Array, now: float, lag: float) -> Array:
        ways = []
        for since, target in reversed(self._recent):
            ways.append(self.space.between(measured, target))
            if since <= now - self._period - lag:
                break
        return np.clip(0.0, np.min(ways, axis=0), np.max(ways, axis=0))

    def _obey_absolute(self, action: Array, measured: Array, now: float) -> Array:
        if self._arm.is_cartesian and abs(math.hypot(*action[3:]) - 1) > QUATERNION_TOLERANCE:
            raise BreachError(f"was given {action[3:].tolist()}, which is no unit quaternion")
        self._require_no_jump(self.space.between(measured, action))
        goal = self.bounded(action)
        return goal if self.approach(goal, measured, now) else self.target

    def _require_no_jump(self, way: Array) -> None:
        found = "was asked to move {:.3g} along {} at once, where the limit 'jump' is {:g}"
        require_within(way, self._jump, self.space.axes, found)

    def _advance(self, wanted: Array, measured: Array, now: float) -> None:
        if self._arm.controller == "twist":
            self._anchor(measured, now)
        last = 0 * self.step if self.is_resting(now) else self.step
        step = last + _within(wanted - last, self._largest_change)
        # A step that can be braked in time leaves room for one that is a change slower, so the
        # bounds never call for more than the acceleration limit.
        count, place = len(self._low), self.target[: len(self._low)]
        rooms = np.maximum([place - self._low, self._high - place], 0)
        down, up = self._stoppable(rooms)
        step[:count] = step[:count].clip(-down, up)
        self.target, self.step = self.space.moved(self.target, step), step
        self._recent.append((now, self.target))
        while self._recent[1][0] <= now - self._period - self._leash_lag:
            self._recent.popleft()

    def _anchor(self, measured: Array, now: float) -> None:
        """An arm that does not follow is forgiven nothing, so a blockage adds up at any speed."""
        moved = self.space.between(self._last_measured, measured) / self._largest_step
        asked, self._last_measured = self.step / self._largest_step, measured
        followed = np.clip(moved @ asked / (asked @ asked), 0, 1) if asked @ asked else 1
        drift = self.lead(measured, now)
        self.target = self.space.moved(self.target, -ANCHORING * followed * drift)

    def _stoppable(self, room: Array) -> Array:
        """The largest step s for which s + (s − a) + (s − 2a) + … fits in `room`."""
        a = self._largest_change[: room.shape[-1]]
        more = np.floor((np.sqrt(1 + 8 * room / a) - 1) / 2)
        return room / (more + 1) + a * more / 2


def require_within(values: Array, limits: Array, axes: tuple[str, ...], found: str) -> None:
    """`found` is a format for the first value that is too large, its axis, and its limit."""
    if not (fits := np.abs(values) <= limits).all():
        axis = fits.argmin()
        raise BreachError(found.format(abs(values[axis]), axes[axis], limits[axis]))


def _within(step: Array, largest: Array) -> Array:
    """Shortened, not clipped, so that it keeps its direction."""
    return step / np.abs(step / largest).max(initial=1)
