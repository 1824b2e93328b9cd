"""Importing this module registers every task with Gymnasium, as `imitate/<task>-v0`."""

import gymnasium

from imitate.envs.catalogue import task_names

for _name in task_names():
    gymnasium.register(
        f"imitate/{_name}-v0", "imitate.envs.gym_export:GymnasiumTask", kwargs={"task": _name}
    )
