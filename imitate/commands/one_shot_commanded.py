"""A robot's demonstration with the moves that its controller was really sent."""

from dataclasses import replace

import numpy as np

from imitate.coarse_to_fine.arm import Arm
from imitate.commands.one_shot_material import Plan
from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.robot.driving.governor import BreachError, Governor
from imitate.robot.profile import Profile
from imitate.robot.showing.expressing import unit_step

LEAST_SENT = 0.9


def as_commanded(plan: Plan, profile: Profile) -> Plan:
    """A leash swallows part of each action of an arm that answers later than it allows for, which
    would hide how late it answers. The recorded poses tell how much."""
    (arm,), shown = profile.arms.values(), plan.demonstration
    if arm.leash is None or arm.pose not in shown.observations or shown.timestamps is None:
        return plan
    group = next(group for group in plan.arm.spec.groups or () if group.space == "cartesian")
    actions, poses = shown.actions.copy(), shown.observations[str(arm.pose)][:]
    moves, governor = actions[:, group.start : group.stop], Governor(arm, (), profile.rate)
    asked = np.abs(moves).sum()
    governor.restart(poses[0])
    if arm.home:  # The way there showed the leash this latency too.
        governor.allow_for((plan.arm.delay + plan.arm.lag[1]) / profile.rate)
    for move, pose, now in zip(moves, poses, shown.timestamps, strict=False):
        try:
            governor.obey(move.astype(float), pose, now)
        except BreachError as breach:
            raise InputError(f"in {plan.dataset.path}, the arm {breach}. Record again.") from None
        move[:] = governor.step / unit_step(arm, governor.space, profile.rate)
    shown = replace(shown, actions=actions)
    plan = replace(plan, arm=Arm.seen_in(plan.dataset.spec, shown), demonstration=shown)
    if plan.arm.delay and (sent := np.abs(moves).sum()) < LEAST_SENT * asked:
        log.warning(
            f"the arm answers so late that its leash held back {1 - sent / asked:.0%} of the "
            f"demonstration, and will slow all that follows. In {profile.name}, set the arm's "
            f"'lag' to {(plan.arm.delay + 1) / profile.rate:g} and record again."
        )
    return plan
