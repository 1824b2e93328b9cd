"""Profile: a TOML file that says how to reach a robot, what it senses and how it may move."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import resources
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from imitate.core import schema
from imitate.core.errors import InputError, require_between, unknown
from imitate.core.extending import read_chain
from imitate.core.spec import Feature
from imitate.robot.blanks import require_filled
from imitate.robot.drive_settings import POSE_NAMES, Arm, Gripper
from imitate.robot.messages import FLOAT_ARRAY, JOINT_STATE, POSE, WRENCH
from imitate.robot.sensor_settings import Sensor


@dataclass(frozen=True)
class Stop:
    """A topic that stops the run as soon as it says anything but what is normal."""

    topic: str
    type: str = "std_msgs/Bool"
    field: str = "data"
    """Dots lead into nested messages."""
    normal: tuple[bool | int | str, ...] = (False,)
    awaited: bool = False
    """It is latched or repeats its state, so nothing moves until it has been heard."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "type", self.type.replace("/msg/", "/"))


@dataclass(frozen=True)
class Episodes:
    request: str | None = None
    answer: str | None = None
    """Topics of std_msgs/String, to and from whoever keeps the scene. Keys serve as well."""
    seconds: float = 120.0
    """An episode that nobody has ended by then is cut."""
    settle: float = 0.3
    """Seconds from the scene's being ready to the first observation, for cameras to catch up."""

    def __post_init__(self) -> None:
        require_between("seconds", self.seconds, 0.01, 86_400)
        require_between("settle", self.settle, 0, 60)


@dataclass(frozen=True, kw_only=True)
class Profile:
    url: str
    """ws://HOST:PORT or wss://HOST:PORT of a rosbridge server, or ros2."""
    rate: float
    """Actions a second."""
    observations: dict[str, Sensor]
    arms: dict[str, Arm]
    grippers: dict[str, Gripper] = field(default_factory=dict)
    order: tuple[str, ...] | None = None
    """Of the arms and grippers in the action. By default: first arm, first gripper, second arm…"""
    scene: str | None = None
    """A namespace of Float64MultiArray topics, one for each further observation by its name. It
    serves what only a simulator knew in training, as a perception system might."""
    leaders: dict[str, Sensor] = field(default_factory=dict)
    """For `--by leader`: what leads each arm or gripper, by that one's name."""
    stops: dict[str, Stop] = field(default_factory=dict)
    """`stop`, on /imitate/stop, is there unless it is given otherwise."""
    episodes: Episodes = Episodes()
    patience: float = 1.0
    """The run stops if this many seconds pass within an episode without an action."""
    description: str = ""
    untried: bool = False
    """Nobody has run it on the hardware."""
    name: str = ""
    """What to pass as --robot to get it again. `find_profile` sets it."""

    def __post_init__(self) -> None:
        require_between("rate", self.rate, 1, 500)
        require_between("patience", self.patience, 2 / self.rate, 60)
        object.__setattr__(self, "stops", {"stop": Stop("/imitate/stop")} | self.stops)
        names = [*self.arms, *self.grippers]
        if not self.arms or len(set(names)) < len(names):
            raise InputError("a robot needs an arm, and a different name for each arm and gripper.")
        if sorted(self.order or names) != sorted(names):
            raise InputError(f"'order' must name each of these once: {', '.join(names)}.")
        for name, arm in self.arms.items():
            try:
                self._require_sound(arm)
            except InputError as error:
                raise InputError(f"in 'arms.{name}', {error}") from None
        for gripper in self.grippers.values():
            if self._sensor(gripper.opening).size != 1:
                raise InputError(f"a gripper's opening, '{gripper.opening}', must be one number.")
        self._require_separate()

    @property
    def groups(self) -> dict[str, Arm | Gripper]:
        """The arms and grippers, in the action's order."""
        in_turn = filter(None, chain(*zip_longest(self.arms, self.grippers)))
        both: dict[str, Arm | Gripper] = {**self.arms, **self.grippers}
        return {name: both[name] for name in self.order or in_turn}

    @property
    def watched(self) -> tuple[str, ...]:
        """The observations that moving safely takes, whatever else is wanted."""
        of_arms = chain(*(arm.observations for arm in self.arms.values()))
        return tuple(dict.fromkeys([*of_arms, *(g.opening for g in self.grippers.values())]))

    def sensors(self, needed: Mapping[str, Feature] | None = None) -> dict[str, Sensor]:
        """Those for what is `needed` and what is watched. By default, all that have a table."""
        if needed is None:
            return self.observations
        chosen = {n: s for n, s in self.observations.items() if n in needed or n in self.watched}
        for name, feature in needed.items():
            if name in chosen:
                continue
            if self.scene is None or feature.source != "simulator":
                raise InputError(
                    f"the policy needs the observation '{name}', but {self.name} provides: "
                    f"{', '.join(self.observations)}. Add [observations.{name}] to the profile, "
                    "or train with an --obs that leaves it out."
                )
            names = feature.names
            angles = names and tuple(names[index] for index in feature.angles or ())
            chosen[name] = Sensor(
                f"{self.scene}/{name}",
                FLOAT_ARRAY,
                names=names,
                units=names and feature.units,
                angles=angles,
                source="simulator",
            )
        return chosen

    def joints(self, arm: Arm) -> tuple[str, ...]:
        """As the robot names them, in the order of the arm's action and limits."""
        return self.observations[arm.joint_positions].joints or ()

    def _sensor(self, name: str) -> Sensor:
        if name not in self.observations:
            raise unknown("observation", name, self.observations, f"Add [observations.{name}].")
        return self.observations[name]

    def _require_separate(self) -> None:
        """Commands are made from what an arm measures, so another's would send it leaping."""
        owners: dict[tuple[str, str], str] = {}
        for name, group in self.groups.items():
            for key in ("topic", "joint_positions", "pose", "opening"):
                value = getattr(group, key, None)
                if value and (first := owners.setdefault((key, value), name)) != name:
                    raise InputError(
                        f"'{first}' and '{name}' both have {key} = \"{value}\". Give each its own."
                    )

    def _require_sound(self, arm: Arm) -> None:
        types = {"joint_positions": JOINT_STATE, "pose": POSE, "force": WRENCH, "torque": WRENCH}
        for key, wanted in types.items():
            if (name := getattr(arm, key)) is not None and self._sensor(name).type != wanted:
                raise InputError(f"'{key}' must name an observation of the type {wanted}.")
            if name is not None and wanted == WRENCH and self._sensor(name).field != key:
                raise InputError(f"'{key}' must name an observation whose field is {key}.")
        sensed, joints = self.observations[arm.joint_positions], self.joints(arm)
        is_altered = (sensed.scale, sensed.offset, sensed.closed) != (None, None, None)
        if is_altered or sensed.field not in (None, "position"):
            raise InputError(
                f"'{arm.joint_positions}' must be positions just as the robot gives them, since "
                "commands are made from it. Add another observation for the arm to go by."
            )
        if sorted(arm.joints or joints) != sorted(joints):
            raise InputError(f"'joints' must name each of these once: {', '.join(joints)}.")

        count, limits = len(joints), arm.limits
        axes = (6, 2) if arm.is_cartesian else (count,)
        place = len(POSE_NAMES) if arm.is_cartesian else count
        for key in ("speed", "acceleration", "tracking_error", "jump"):
            _require_length(key, getattr(limits, key), axes)
        for key in ("scale", "leash", "twist_scale"):
            _require_length(key, getattr(arm, key), axes)
        for key in ("joint_low", "joint_speed"):
            _require_length(key, getattr(limits, key), (count,))
        _require_length("names", arm.names, (place if arm.mode == "absolute" else axes[0],))
        for waypoint in arm.home:
            _require_length("home", waypoint, (place,))
            _require_reachable(arm, waypoint)
        if arm.posture:
            _require_length("positions", positions := arm.posture.positions, (count,))
            ranges = zip(limits.joint_low, positions, limits.joint_high, strict=True)
            if not all(low <= position <= high for low, position, high in ranges):
                raise InputError("the 'posture' is beyond the joint limits. Correct it.")
        if arm.timeout is not None and arm.timeout <= 1 / self.rate:
            raise InputError("the robot would time out between two actions. Raise 'rate'.")


def _require_length(key: str, values: object, lengths: tuple[int, ...]) -> None:
    if isinstance(values, tuple) and len(values) not in lengths:
        wanted = " or ".join(map(str, lengths))
        raise InputError(f"'{key}' has {len(values)} values. Give {wanted}.")


def _require_reachable(arm: Arm, waypoint: tuple[float, ...]) -> None:
    low, high = arm.limits.joint_low, arm.limits.joint_high
    if arm.is_cartesian:
        low, high = arm.limits.workspace_low or (), arm.limits.workspace_high or ()
        turn = waypoint[3:]
        if not (all(map(math.isnan, turn)) or abs(math.hypot(*turn) - 1) < 0.01):
            raise InputError(f"the waypoint {list(waypoint)} needs a unit quaternion, or four nan.")
    if any(value < a or value > b for value, a, b in zip(waypoint, low, high, strict=False)):
        raise InputError(f"the waypoint {list(waypoint)} is beyond the limits. Correct 'home'.")


@functools.cache
def shipped_profiles() -> dict[str, Path]:
    folder = Path(str(resources.files("imitate_scenes") / "robots"))
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def find_profile(name: str | Path) -> Profile:
    """A shipped profile by name, or one from a file."""
    name = str(name)
    if name not in shipped_profiles() and not name.lower().endswith(".toml"):
        raise unknown("robot", name, shipped_profiles(), "A profile's name ends in .toml.")
    path = shipped_profiles().get(name, Path(name))
    files = read_chain(path, "robot profile", shipped_profiles())
    keys: dict[str, Any] = {}
    for _, own in reversed(files):
        keys = _overlaid(keys, own)
    keys.pop("extends", None)
    require_filled(keys, path)
    return schema.parse(Profile, keys | {"name": name}, path)


def _overlaid(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Tables are merged at every depth. TOML has no null, so `remove` lists the keys to drop."""
    removed = own.get("remove", [])
    for key in (removed := removed if isinstance(removed, list) else [removed]):
        if str(key) not in base:
            raise unknown("key to remove", str(key), base)
    merged = {key: value for key, value in base.items() if key not in removed}
    for key, value in own.items():
        if isinstance(value, dict):
            below = merged.get(key)
            merged[key] = _overlaid(below if isinstance(below, dict) else {}, value)
        elif key != "remove":
            merged[key] = value
    return merged
