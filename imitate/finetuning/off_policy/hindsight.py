"""Hindsight relabelling (Andrychowicz et al., 2017): a miss is a hit for another goal."""

from dataclasses import replace

import numpy as np

from imitate.core.spec import Array, Arrays
from imitate.finetuning.arena import Arena
from imitate.finetuning.experience import Experience

ACHIEVED, DESIRED = "achieved_goal", "desired_goal"


def has_goals(arena: Arena) -> bool:
    """A picture may show the goal, and cannot be made to show another."""
    is_told = {ACHIEVED, DESIRED} <= arena.env.spec.observations.keys()
    return is_told and hasattr(arena.env, "goal_rewards") and not arena.has_cameras


def in_hindsight(
    experience: Experience, arena: Arena, random: np.random.Generator
) -> Experience | None:
    """Each episode as if its goal had been somewhere that it reached, in its second half.

    Those that would have begun at that goal teach nothing, and are left out.
    """
    judge, firsts = arena.env.goal_rewards, experience.firsts  # type: ignore[attr-defined]
    lengths, achieved = experience.left[firsts] + 1, experience.observations[ACHIEVED]
    goals = achieved[firsts + random.integers(lengths // 2, lengths)]
    has_moved = judge(achieved[firsts], goals) < judge(goals, goals)
    # An ending may depend on the goal, and only the task could say how.
    kept = has_moved & ~experience.terminated[firsts]
    if not kept.any():
        return None
    own, lengths = experience[kept.repeat(lengths)], lengths[kept]
    observations = own.observations | {DESIRED: goals[kept].repeat(lengths, axis=0)}
    firsts, rewards = own.firsts, np.zeros_like(own.rewards)
    rewards[own.steps] = judge(*(observations[name][own.steps + 1] for name in (ACHIEVED, DESIRED)))

    def observe(some: Array, row: int) -> Arrays:
        return {name: values[firsts[some] + row] for name, values in observations.items()}

    proposals, _ = arena.shadow(observe, lengths)
    success = np.zeros_like(own.success)
    return replace(
        own, observations=observations, proposals=proposals, rewards=rewards, success=success
    )
