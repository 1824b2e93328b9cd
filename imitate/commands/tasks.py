"""`imitate tasks`"""

from dataclasses import dataclass


@dataclass(frozen=True)
class TaskInfo:
    name: str
    description: str
    success: str
    expert: bool


@dataclass(frozen=True)
class TaskList:
    tasks: list[TaskInfo]


def tasks() -> TaskList:
    """List the tasks that can be recorded and evaluated by name."""
    from imitate.envs.catalogue import find_task, task_names

    found = map(find_task, task_names())
    return TaskList([TaskInfo(t.name, t.description, t.success, bool(t.expert)) for t in found])
