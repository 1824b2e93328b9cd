import json

CLIENT = """
import json, signal, subprocess, sys, time
import numpy as np
from imitate.data.formats.ros_messages import raw_pixels
from imitate.robot import messages
from imitate.robot.connecting import connect
from imitate.robot.simulated import topics

words = [sys.executable, "-m", "imitate", "sim-robot", "arm-reach", "--ros2", "--json"]
robot = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
ros, latest = connect("ros2"), {}
camera = topics.image("wrist")
heard = {topics.POSE: messages.POSE, topics.EPISODE: messages.STRING, camera: messages.IMAGE}
for topic, type in heard.items():
    ros.subscribe(topic, type, lambda message, topic=topic: latest.update({topic: message}))
ros.advertise(topics.REQUEST, messages.STRING)
ros.advertise(topics.POSE_TARGET, messages.POSE)

def repeat(topic, message, until):
    while not (len(latest) == len(heard) and until()):
        assert robot.poll() is None
        ros.publish(topic, message)
        time.sleep(0.1)

def ask(request, answer):
    repeat(topics.REQUEST, {"data": request}, lambda: latest[topics.EPISODE]["data"] == answer)

ask("reset", "ready")
ros.publish(topics.REQUEST, {"data": "begin"})
goal = [0.3, 0.4, 0.6, 0, 1, 0, 0]
has_arrived = lambda: np.allclose(messages.read_pose(latest[topics.POSE]), goal, atol=1e-3)
repeat(topics.POSE_TARGET, messages.pose(messages.header(0, "world"), goal), has_arrived)
ask("end", "failure")
robot.send_signal(signal.SIGINT)
result = json.loads(robot.communicate()[0])
picture = raw_pixels(latest[camera])[0]
ros.close()
print(json.dumps([robot.returncode, result["outcomes"], picture.shape]))
"""


def test_it_is_driven_and_judged_as_a_ros2_node(ros2, opengl, tmp_path):
    (tmp_path / "client.py").write_text(CLIENT)
    assert json.loads(ros2("client.py")) == [0, [False], [96, 96, 3]]
