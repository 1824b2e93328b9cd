"""The simulated robot's names, which are those of the usual ros2_control drivers."""

BASE_FRAME = "world"
GRIPPER_JOINT = "gripper"

JOINT_STATES = "/joint_states"
GRIPPER_STATES = "/gripper/joint_states"
POSE = "/cartesian_motion_controller/current_pose"
WRENCH = "/force_torque_sensor_broadcaster/wrench"
PROTECTIVE_STOP = "/protective_stop"
EPISODE = "/imitate/episode"

POSE_TARGET = "/cartesian_motion_controller/target_frame"
TWIST = "/servo_node/delta_twist_cmds"
JOINT_TARGETS = "/forward_position_controller/commands"
TRAJECTORY = "/joint_trajectory_controller/joint_trajectory"
GRIPPER_TARGET = "/gripper_controller/commands"
GRIPPER_ACTION = "/gripper_controller/gripper_cmd"
REQUEST = "/imitate/request"
STOP = "/imitate/stop"


def scene(observation: str) -> str:
    return f"/scene/{observation}"


def image(camera: str) -> str:
    return f"/{camera}/image_raw"


def compressed_image(camera: str) -> str:
    return f"{image(camera)}/compressed"
