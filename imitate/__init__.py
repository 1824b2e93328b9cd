"""Robot imitation learning. Each command of the `imitate` program is one function here.

Bad input raises `InputError`. Ctrl-C raises `Interrupted`, once the work so far is saved, and a
fault on a robot raises `SafetyStop`.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from imitate.commands.calibrate import calibrate as calibrate
    from imitate.commands.calibrate import calibration_board as calibration_board
    from imitate.commands.dagger import dagger as dagger
    from imitate.commands.data_convert import data_convert as data_convert
    from imitate.commands.data_edit import data_edit as data_edit
    from imitate.commands.data_info import data_info as data_info
    from imitate.commands.data_render import data_render as data_render
    from imitate.commands.data_replay import data_replay as data_replay
    from imitate.commands.data_view import data_view as data_view
    from imitate.commands.deploy import deploy as deploy
    from imitate.commands.draft_profile import draft_profile as draft_profile
    from imitate.commands.evaluate import evaluate as evaluate
    from imitate.commands.export import export as export
    from imitate.commands.finetune import finetune as finetune
    from imitate.commands.identify import identify as identify
    from imitate.commands.load_policy import load_policy as load_policy
    from imitate.commands.multiply import multiply as multiply
    from imitate.commands.one_shot import one_shot as one_shot
    from imitate.commands.quickstart import quickstart as quickstart
    from imitate.commands.record import record as record
    from imitate.commands.sim_robot import sim_robot as sim_robot
    from imitate.commands.tasks import tasks as tasks
    from imitate.commands.train import train as train
    from imitate.core.errors import InputError as InputError
    from imitate.core.process import Interrupted as Interrupted
    from imitate.core.process import SafetyStop as SafetyStop
    from imitate.data.opening import open_dataset as open_dataset

_HOMES = {
    "InputError": "core.errors",
    "Interrupted": "core.process",
    "SafetyStop": "core.process",
    "calibrate": "commands.calibrate",
    "calibration_board": "commands.calibrate",
    "dagger": "commands.dagger",
    "data_convert": "commands.data_convert",
    "data_edit": "commands.data_edit",
    "data_view": "commands.data_view",
    "data_info": "commands.data_info",
    "data_render": "commands.data_render",
    "data_replay": "commands.data_replay",
    "deploy": "commands.deploy",
    "draft_profile": "commands.draft_profile",
    "evaluate": "commands.evaluate",
    "export": "commands.export",
    "identify": "commands.identify",
    "finetune": "commands.finetune",
    "load_policy": "commands.load_policy",
    "multiply": "commands.multiply",
    "one_shot": "commands.one_shot",
    "open_dataset": "data.opening",
    "quickstart": "commands.quickstart",
    "record": "commands.record",
    "sim_robot": "commands.sim_robot",
    "tasks": "commands.tasks",
    "train": "commands.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'imitate' has no attribute '{name}'")
    return getattr(importlib.import_module(f"imitate.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
