"""Saved states, for simulators that keep theirs as named arrays with one row a world."""

import numpy as np

from imitate.core.errors import InputError, unknown
from imitate.core.spec import Arrays
from imitate.envs.dynamics import LIMITS

SURROUNDINGS = ("distractors", "light", "camera_offsets", "colours", "nudge")
CIRCUMSTANCES = (*LIMITS, "pending_actions", "noise_seed", *SURROUNDINGS)
"""The fields, or whole tables of them, that hold what a task file randomises."""


def is_circumstance(field: str) -> bool:
    return field.partition(".")[0] in CIRCUMSTANCES


def restore(fields: Arrays, world: int, saved: Arrays | None) -> None:
    """Write the saved values, which may be only some of the fields, into one world's rows."""
    for name, value in (saved or {}).items():
        if name not in fields:
            raise unknown("state field", name, fields, "Was it saved from another task?")
        if np.shape(value) != (shape := fields[name].shape[1:]):
            raise InputError(
                f"the saved '{name}' has shape {list(np.shape(value))}, but this task's is "
                f"{list(shape)}. Restore a state in the task that it was saved from."
            )
        if not np.isfinite(value).all():
            raise InputError(f"the saved '{name}' holds NaN or infinity. Use another state.")
        fields[name][world] = value
