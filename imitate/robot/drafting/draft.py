"""A profile's text, from a survey. Whatever topics cannot tell, limits above all, is left blank."""

import re

from imitate.core.errors import InputError, unknown
from imitate.robot import messages
from imitate.robot.blanks import BLANK
from imitate.robot.drafting.sheet import Sheet
from imitate.robot.drafting.survey import GRIPPER, Survey, Topic

ARM_CONTROLLERS = ("trajectory", "position", "pose", "twist")
"""Safest first: a trajectory names its joints, and a twist outlives its sender."""
GRIPPER_CONTROLLERS = ("action", "parallel_action", "position", "trajectory")
CAMERA_SUFFIX = re.compile(r"/(image(_raw|_rect\w*|_color)?|color|rgb|compressed)(?=/|$)")


def draft(found: Survey, url: str, controller: str | None = None) -> str:
    """`controller` is the topic to drive the arm by, if not the safest."""
    if not (arm := found.joints(gripper=False)):
        silent = ", ".join(t.name for t in found.silent if t.type == messages.JOINT_STATE)
        raise InputError(
            f"no {messages.JOINT_STATE} with an arm's joints was heard at {url}"
            + (f" ({silent} said nothing)" if silent else "")
            + ". Start the robot's driver, or listen for more --seconds."
        )
    fingers = found.joints(gripper=True)
    pose, wrench = found.hand_pose(), next(iter(found.of_type(messages.WRENCH)), None)

    sheet = Sheet()
    sheet.comment(
        f'A draft from the robot\'s topics, which nothing will run until every "{BLANK}" has been '
        "replaced. The rest is guessed from names, so read it too. Then try it, with no motion:"
    )
    sheet.comment("imitate deploy POLICY --robot THIS_FILE --check")
    sheet.gap()
    sheet.keys("Remove this once the profile has driven the robot.", untried=True)
    sheet.keys(url=url)
    sheet.keys("Actions a second. It must be the rate of the policy's demonstrations.", rate=20)
    kind = _arm(sheet, found, controller, pose, wrench)
    _limits(sheet, len(arm[1]), kind in ("pose", "twist"), pose, wrench)
    if fingers:
        _gripper(sheet, found, fingers[1][0])

    sheet.table("observations.joint_positions", topic=arm[0], type=messages.JOINT_STATE)
    sheet.keys("From the base to the hand. A second arm needs tables of its own.", joints=arm[1])
    if fingers:
        sheet.table("observations.gripper", topic=fingers[0], type=messages.JOINT_STATE)
        sheet.keys("Their mean is used. Keep only those that move alike.", joints=fingers[1])
        sheet.blanks("That mean when the gripper is closed, and when it is open.", "closed", "open")
    used = {arm[0], *(fingers or ())[:1], *_other_observations(sheet, found, pose, wrench)}
    _remainder(sheet, found, used)
    return sheet.text()


def _arm(
    sheet: Sheet, found: Survey, wanted: str | None, pose: Topic | None, wrench: Topic | None
) -> str:
    usable = ARM_CONTROLLERS if pose else ARM_CONTROLLERS[:2]
    offered = _controllers(found, usable, gripper=False)
    if wanted is not None and wanted not in offered:
        raise unknown("controller", wanted, offered)
    topic = wanted or next(iter(offered), BLANK)
    kind = offered.get(topic, BLANK)
    sheet.table("arms.arm")
    others = "; ".join(f"{name} ({its})" for name, its in offered.items() if name != topic)
    sheet.keys(
        f"One of: {', '.join(ARM_CONTROLLERS)}. It must be the one that is active."
        + (f" --controller drafts for another: {others}." if others else ""),
        controller=kind,
        topic=topic,
    )
    if kind in ("pose", "twist"):
        sheet.keys(
            "As in the arm tasks: an action of 1 moves the hand 0.02 m or turns it 0.1 rad, in a "
            "frame that they call world.",
            mode="delta",
            scale=[0.02, 0.1],
            frame="world",
        )
    else:
        sheet.keys("What a policy's actions are: absolute, delta or velocity.", mode="absolute")
    if kind == "position":
        sheet.blanks("The list of joints in the controller's own settings, in its order.", "joints")
    if kind == "twist":
        sheet.blanks("Seconds of silence after which the controller stops the arm.", "timeout")
    if pose:
        sheet.keys(pose="ee_pose")
    if wrench:
        sheet.keys(force="sensor_force", torque="sensor_torque")
    sheet.blanks(
        "Waypoints to go through between episodes, as [[…], […]]: joint positions, or for a pose "
        "or twist controller x, y, z, qw, qx, qy, qz. [] leaves the arm where it is.",
        "home",
    )
    return kind


def _limits(
    sheet: Sheet, joints: int, is_cartesian: bool, pose: Topic | None, wrench: Topic | None
) -> None:
    sheet.table("arms.arm.limits")
    sheet.blanks(
        f"Lists of {joints}, in the order of observations.joint_positions: the URDF's <limit> "
        "tags or the data sheet's ranges in radians, less a margin.",
        "joint_low",
        "joint_high",
    )
    form = "[metres, radians]" if is_cartesian else "radians, one number for all joints or a list"
    sheet.comment(f"The next four are in {form}.")
    sheet.blanks("A second. Begin with a fifth of the data sheet's, or less.", "speed")
    sheet.blanks("A second squared. Four times `speed` reaches it in 0.25 s.", "acceleration")
    sheet.blanks("The run stops if the arm is this far behind its target.", "tracking_error")
    sheet.blanks("The run stops if an action asks for a place this far from the arm.", "jump")
    if is_cartesian:
        sheet.blanks("Radians a second that no joint may be seen to exceed.", "joint_speed")
    if pose:
        sheet.blanks(
            f"Corners of the box for the hand, as [x, y, z] in metres in the frame '{pose.frame}'. "
            f"Guide the hand to each, and read {pose.name}.",
            "workspace_low",
            "workspace_high",
        )
    if wrench:
        sheet.blanks("The most, in N and N m, that the tool and work can bear.", "force", "torque")


def _gripper(sheet: Sheet, found: Survey, joint: str) -> None:
    offered = _controllers(found, GRIPPER_CONTROLLERS, gripper=True)
    topic, kind = next(iter(offered.items()), (BLANK, BLANK))
    sheet.table("grippers.gripper")
    sheet.keys(f"One of: {', '.join(GRIPPER_CONTROLLERS)}.", controller=kind, topic=topic)
    if kind in ("trajectory", "parallel_action"):
        sheet.keys(joint=joint)
    sheet.blanks("What the controller takes, as [closed, open].", "command")
    if kind in ("action", "parallel_action"):
        sheet.blanks("The hardest that it may grip, in the controller's units.", "effort")


def _controllers(found: Survey, kinds: tuple[str, ...], *, gripper: bool) -> dict[str, str]:
    return {
        topic: kind
        for kind in kinds
        for topic, its in found.controllers.items()
        if its == kind and (kind.endswith("action") or bool(GRIPPER.search(topic))) == gripper
    }


def _other_observations(
    sheet: Sheet, found: Survey, pose: Topic | None, wrench: Topic | None
) -> list[str]:
    """Returns their topics."""
    if pose:
        sheet.table("observations.ee_pose", topic=pose.name, type=pose.type, frame=pose.frame)
    if wrench:
        for part in ("force", "torque"):
            sheet.table(f"observations.sensor_{part}", topic=wrench.name, type=wrench.type)
            sheet.keys(
                f"In the frame '{wrench.frame}'. Name the observation `{part}` only if it is, as "
                "in the arm tasks, what the surroundings exert on the hand, in the base's axes.",
                field=part,
            )
    taken = {"joint_positions", "gripper", "ee_pose", "sensor_force", "sensor_torque"}
    cameras = found.of_type(*messages.PICTURES)
    for camera in cameras:
        words = re.findall(r"[A-Za-z0-9]+", CAMERA_SUFFIX.sub("", camera.name))
        name = "_".join(dict.fromkeys(words)) or "camera"
        while name in taken:
            name += "_camera"
        taken.add(name)
        sheet.table(f"observations.{name}", topic=camera.name, type=camera.type)
    return [topic.name for topic in (pose, wrench, *cameras) if topic]


def _remainder(sheet: Sheet, found: Survey, used: set[str]) -> None:
    unused = [topic for topic in found.heard if topic.name not in used]
    for heading, topics in (("Also heard:", unused), ("Silent:", found.silent)):
        if topics:
            sheet.gap()
            sheet.comment(heading)
        for topic in topics:
            sheet.comment(f"{topic.name} ({topic.type})")
