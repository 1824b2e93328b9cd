"""Through plain WebSockets, so that our own client is not the only witness."""

import base64
import json
import queue
import signal
import subprocess
import sys
from contextlib import closing, contextmanager

import cbor2
import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import imitate
from imitate.robot import connecting, messages
from imitate.robot.simulated import topics
from imitate.robot.simulated.endpoint import Endpoint
from tests.robot.simulated import sim_robot  # noqa: F401

# ruff: noqa: F811
PATIENCE = 30


class Client:
    def __init__(self, socket):
        self.socket = socket

    def send(self, op, **fields):
        self.socket.send(json.dumps({"op": op, **fields}))

    def next(self):
        frame = self.socket.recv(PATIENCE)
        return json.loads(frame) if isinstance(frame, str) else cbor2.loads(frame)

    def settle(self):
        """Once all that was sent has been obeyed: the messages that came meanwhile."""
        self.send("call_service", service="/rosapi/get_time")
        return [each["msg"] for each in iter(self.next_publication, None)]

    def next_publication(self):
        return None if (frame := self.next())["op"] == "service_response" else frame


@contextmanager
def client_of(url, **options):
    with connect(url, proxy=None, max_size=None, close_timeout=0.1, **options) as socket:
        yield Client(socket)


@pytest.fixture
def endpoint():
    with closing(Endpoint(0)) as endpoint:
        endpoint.advertise("/count", messages.FLOAT_ARRAY)
        endpoint.open()
        yield endpoint


@pytest.fixture
def client(endpoint):
    with client_of(endpoint.url) as client:
        yield client


def test_only_programs_on_this_machine_get_in(endpoint):
    assert endpoint.url.startswith("ws://127.0.0.1:")
    with (
        pytest.raises(InvalidStatus, match="403"),
        client_of(endpoint.url, origin="http://localhost"),
    ):
        pass


def test_a_port_that_is_taken_is_bad_input(endpoint):
    with pytest.raises(imitate.InputError, match="another --port"):
        imitate.sim_robot("arm-lift", port=int(endpoint.url.rpartition(":")[2]))


@pytest.mark.parametrize(
    ("task", "options", "words"),
    [
        ("fetch-reach", {}, "not an arm task"),
        ("arm-lift", {"dropouts": 5}, "dropouts is 5"),
        ("arm-lift", {"image_size": "4"}, "image height"),
    ],
)
def test_bad_options_are_named(task, options, words):
    with pytest.raises(imitate.InputError, match=words):
        imitate.sim_robot(task, port=0, **options)


@pytest.mark.parametrize(
    ("compression", "data"), [("none", base64.b64encode(b"\0\1").decode()), ("cbor", b"\0\1")]
)
def test_bytes_come_as_the_subscription_asks(endpoint, client, compression, data):
    client.send("subscribe", topic="/count", compression=compression)
    client.settle()
    endpoint.publish("/count", {"data": b"\0\1"})
    assert client.next() == {"op": "publish", "topic": "/count", "msg": {"data": data}}


def test_clients_hear_each_other_until_the_last_id_unsubscribes(endpoint, client):
    with client_of(endpoint.url) as other:
        other.send("advertise", topic="/mine", type="std_msgs/msg/Bool")
        for id in "ab":
            client.send("subscribe", topic="/mine", type="std_msgs/Bool", id=id)
        heard = []
        for id in "ab":
            client.send("unsubscribe", topic="/mine", id=id)
            client.settle()
            other.send("publish", topic="/mine", msg={"data": True})
            other.settle()
            heard.append(client.settle())
        assert heard == [[{"data": True}], []]
        client.send("call_service", service="/rosapi/topics", id=5)
        reply = client.next()
    assert (reply["id"], reply["result"]) == (5, True)
    assert dict(zip(*reply["values"].values(), strict=True)) == {
        "/mine": "std_msgs/msg/Bool",
        "/count": "std_msgs/msg/Float64MultiArray",
    }


def test_mistakes_meet_silence_but_are_logged(endpoint, client, caplog):
    received = []
    endpoint.subscribe("/in", messages.BOOL, received.append)
    for frame in ("{", "[]", b"\xff", '{"op": "dance"}', '{"op": "subscribe", "topic": []}'):
        client.socket.send(frame)
    client.send("subscribe", topic="/count", type="std_msgs/String")
    client.send("publish", topic="/nowhere", msg={})
    client.send("advertise", topic="/in", type="std_msgs/String")
    client.send("publish", topic="/in", msg={"data": "wrong"})
    client.send("advertise", topic="/in", type="std_msgs/Bool")
    client.send("publish", topic="/in", msg={"data": True})
    assert client.settle() == []
    assert (received, endpoint.subscribers("/count")) == ([{"data": True}], 0)
    assert len(caplog.messages) == 9
    assert "the topic's type is std_msgs/Bool, not std_msgs/String" in caplog.text


def test_a_message_that_cannot_be_passed_on_silences_nothing(endpoint, client):
    client.send("subscribe", topic="/count")
    client.socket.send(cbor2.dumps({"op": "publish", "topic": "/count", "msg": {"data": {1, 2}}}))
    client.send("publish", topic="/count", msg={"data": [3]})
    assert client.next()["msg"] == {"data": [3]}


def test_a_throttle_drops_what_comes_too_soon(client):
    client.send("subscribe", topic="/count", throttle_rate=600_000)
    for number in range(5):
        client.send("publish", topic="/count", msg={"data": [number]})
    assert client.settle() == [{"data": [0]}]


def test_a_client_that_does_not_read_misses_the_old_and_delays_nobody(endpoint, client):
    with client_of(endpoint.url, max_queue=1) as slow:
        for each in (slow, client):
            each.send("subscribe", topic="/count", compression="cbor", queue_length=1)
            each.settle()
        for number in range(100):
            endpoint.publish("/count", {"number": number, "data": bytes(2**20)})
            assert client.next()["msg"]["number"] == number
        kept = list(iter(lambda: slow.next()["msg"]["number"], 99))
    assert len(kept) < 50


def test_our_client_drives_a_rehearsal_whose_faults_it_sees(sim_robot):
    robot, poses, stops = sim_robot(), queue.Queue(), queue.Queue()
    goal = [0.5, 0.1, 0.3, 0, 1, 0, 0]
    with closing(connecting.connect(robot.url)) as ros:
        ros.subscribe(topics.POSE, messages.POSE, poses.put)
        ros.subscribe(topics.STOP, messages.BOOL, stops.put)
        ros.advertise(topics.POSE_TARGET, messages.POSE)
        ros.publish(topics.POSE_TARGET, messages.pose(messages.header(0, "world"), goal))
        ros.send_goal(topics.GRIPPER_ACTION, messages.GRIPPER_COMMAND, messages.gripper_goal(0))
        while not np.allclose(messages.read_pose(poses.get(timeout=PATIENCE)), goal, atol=1e-3):
            pass
        robot.wait_until(lambda: robot.now()["gripper"] < 0.01)
        (command,) = robot.commands(topics.POSE_TARGET)
        assert np.abs(robot.truth(since=command.time)["joint_speeds"]).max() > 0.1

        robot.freeze(topics.POSE, repeating=True)
        while poses.get(timeout=PATIENCE) != poses.get(timeout=PATIENCE):
            pass
        robot.press_stop()
        assert stops.get(timeout=PATIENCE) == {"data": True}
        robot.protective_stop()
        robot.wait_until(lambda: robot.now()["stopped"])


def test_a_dropped_link_stays_down_until_it_is_restored(sim_robot):
    robot = sim_robot()
    with client_of(robot.url) as client:
        client.settle()
        robot.drop_link()
        with pytest.raises(ConnectionClosed):
            client.next()
    with pytest.raises(InvalidStatus), client_of(robot.url):
        pass
    robot.restore_link()
    with client_of(robot.url) as client:
        assert client.settle() == []


def test_the_command_reports_its_own_count_when_it_is_terminated():
    command = [sys.executable, "-m", "imitate", "sim-robot", "arm-reach", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=-1, stderr=-1, text=True) as process:
        try:
            line = next(line for line in process.stderr if "ws://" in line)
            with client_of(line[line.index("ws://") :].split()[0].rstrip(".")) as client:
                client.send("subscribe", topic=topics.EPISODE)
                for request in ("reset", "begin", "end", "reset", "begin", "reset"):
                    client.send("publish", topic=topics.REQUEST, msg={"data": request})
                said = [client.next()["msg"]["data"] for _ in range(4)]
                process.send_signal(signal.SIGTERM)
                result = json.loads(process.communicate(timeout=PATIENCE)[0])
        finally:
            process.kill()
    assert said == ["ready", "failure", "ready", "ready"]
    assert process.returncode == 0
    assert (result["episodes"], result["successes"], result["abandoned"]) == (1, 0, 1)
