"""What a robot has, judged by its topics' types and names and by listening for a moment."""

import re
import time
from dataclasses import dataclass, field

from imitate.core.errors import InputError
from imitate.robot import messages
from imitate.robot.transport import Message, Transport

MOST_TOPICS = 200
GRIPPER = re.compile(r"gripper|finger|knuckle|jaw|(?<![a-z])hand(?![a-z])", re.IGNORECASE)
COMMAND = re.compile(r"command|cmd|target|goal|equilibrium", re.IGNORECASE)
NOT_MEASURED = re.compile(r"desired|leader|external|filtered|stiffness", re.IGNORECASE)
HAND_POSE = re.compile(r"tcp|tool|(?<![a-z])eef?(?![a-z])|effector|flange|hand|current", re.I)
SENSED = (messages.JOINT_STATE, messages.POSE, messages.WRENCH, messages.FLOAT_ARRAY)
ACTION_TOPIC = re.compile(r"(.+?)/(?:_action/feedback|goal)")
"""An action shows as such a topic, in ROS 2 and in ROS 1."""
FROM_BASE_TO_HAND = ("base", "waist", "shoulder_pan", "shoulder", "elbow", "forearm", "wrist")


@dataclass
class Topic:
    name: str
    type: str
    frame: str = ""
    joints: dict[str, None] = field(default_factory=dict)
    heard: bool = False

    def note(self, message: Message) -> None:
        self.frame = message.get("header", {}).get("frame_id", "")
        self.joints = self.joints | dict.fromkeys(message.get("name", ()))
        self.heard = True


@dataclass(frozen=True)
class Survey:
    heard: list[Topic]
    """The likeliest to be the robot's own measurements come first."""
    silent: list[Topic]
    controllers: dict[str, str]
    """For each topic or action that seems to take commands, its `controller` in a profile."""

    def of_type(self, *types: str) -> list[Topic]:
        return [topic for topic in self.heard if topic.type in types]

    def hand_pose(self) -> Topic | None:
        """A marker's pose or a cube's would make nonsense of the workspace."""
        return next((t for t in self.of_type(messages.POSE) if HAND_POSE.search(t.name)), None)

    def joints(self, *, gripper: bool) -> tuple[str, list[str]] | None:
        """The first topic with any of the arm's joints or the gripper's, and those in order."""
        for topic in self.of_type(messages.JOINT_STATE):
            if names := [name for name in topic.joints if bool(GRIPPER.search(name)) == gripper]:
                return topic.name, sorted(names, key=_place_in_chain)
        return None


def survey(transport: Transport, seconds: float) -> Survey:
    """It only subscribes."""
    types = dict(sorted(transport.topics().items()))
    topics = [Topic(name, type) for name, type in types.items() if _is_sensor(name, types)]
    if len(topics) > MOST_TOPICS:
        raise InputError(
            f"the robot has {len(topics):,} topics of sensors, but a draft listens to at most "
            f"{MOST_TOPICS}. Stop the nodes that are not the arm's."
        )
    for topic in topics:
        transport.subscribe(topic.name, topic.type, topic.note)
    time.sleep(seconds)
    topics.sort(key=lambda topic: (bool(NOT_MEASURED.search(topic.name)), topic.name.count("/")))
    found = filter(None, (_controller(name, type) for name, type in types.items()))
    heard = [topic for topic in topics if topic.heard]
    return Survey(heard, [topic for topic in topics if topic not in heard], dict(found))


def _is_sensor(name: str, types: dict[str, str]) -> bool:
    """Colour is taken compressed where it can be, and depth never is."""
    has_depth = "depth" in name.lower()
    if types[name] == messages.IMAGE:
        return has_depth or f"{name}/compressed" not in types
    if types[name] == messages.COMPRESSED_IMAGE:
        return not has_depth
    return types[name] in SENSED and not COMMAND.search(name)


def _controller(name: str, type: str) -> tuple[str, str] | None:
    if (action := ACTION_TOPIC.fullmatch(name)) and "GripperCommand" in type:
        return action[1], "parallel_action" if "Parallel" in type else "action"
    if type == messages.JOINT_TRAJECTORY:
        return name, "trajectory"
    # Velocity and effort controllers take the same type, and positions would wreck their arm.
    takes_positions = "position" in name or GRIPPER.search(name)
    if type == messages.FLOAT_ARRAY and (not takes_positions or re.search("velo|effort", name)):
        return None
    kinds = {messages.FLOAT_ARRAY: "position", messages.POSE: "pose", messages.TWIST: "twist"}
    return (name, kinds[type]) if type in kinds and COMMAND.search(name) else None


def _place_in_chain(joint: str) -> tuple[int, str]:
    """By the part that it is named for, and then with joint2 before joint10."""
    part = next((i for i, word in enumerate(FROM_BASE_TO_HAND) if word in joint.lower()), 0)
    return part, re.sub(r"\d+", lambda digits: digits[0].zfill(9), joint)
