"""This process's place among those that `torchrun` launched. Needs no torch."""

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    rank: int = 0
    processes: int = 1
    local_rank: int = 0
    """Among the processes of this machine, each of which takes the GPU of that number."""


def place() -> Place:
    names = ("RANK", "WORLD_SIZE", "LOCAL_RANK")
    launched = all(name in os.environ for name in names)
    return Place(*(int(os.environ[name]) for name in names)) if launched else Place()
