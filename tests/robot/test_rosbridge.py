import json
import math
import shutil
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import ExitStack, closing

import cbor2
import pytest

from imitate.core.errors import InputError, UnavailableError
from imitate.robot import messages as m
from imitate.robot.connecting import connect
from imitate.robot.rosbridge.client import Rosbridge
from imitate.robot.rosbridge.session import MOST_FRAMES_WAITING
from tests.conftest import lack_system_package
from tests.robot.bridges import Bridge, Cable
from tests.robot.specimens import until


@pytest.fixture
def keep():
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def bridge(keep):
    return keep(Bridge())


@pytest.fixture
def client(keep, bridge):
    return keep(connect(bridge.url))


def publication(topic, message):
    return {"op": "publish", "topic": topic, "msg": message}


def subscriber(bridge, topic):
    return until(lambda: bridge.senders("subscribe", topic=topic))[-1]


def numbers(bridge):
    return [operation["msg"]["data"][0] for operation in bridge.all("publish")]


def goals(bridge):
    return [goal["args"]["command"]["position"] for goal in bridge.all("send_action_goal")]


def test_closing_waits_until_the_bridge_has_obeyed_everything(bridge, client):
    client.advertise("/t", m.FLOAT_ARRAY)
    for number in range(200):
        client.publish("/t", m.float_array([number]))
    client.send_goal("/gripper", m.GRIPPER_COMMAND, m.gripper_goal(1))
    client.close()
    assert numbers(bridge) == list(range(200))
    assert goals(bridge) == [1]
    assert client.link is None
    client.publish("/t", m.float_array([0]))


@pytest.mark.parametrize("number", [math.nan, math.inf])
def test_nan_never_leaves(bridge, client, number):
    with pytest.raises(ValueError, match="refused to send .* to /t"):
        client.publish("/t", m.joint_trajectory(["a"], [(1, [number])]))
    with pytest.raises(ValueError, match="refused"):
        client.send_goal("/gripper", m.GRIPPER_COMMAND, m.gripper_goal(number))
    client.close()
    assert not bridge.all("publish") + bridge.all("send_action_goal")


def test_a_large_picture_arrives_and_holds_up_nothing(bridge, client):
    sizes, states, release = [], [], threading.Event()
    client.subscribe("/eye", m.IMAGE, lambda got: (sizes.append(len(got["data"])), release.wait()))
    client.subscribe("/state", m.FLOAT_ARRAY, states.append)
    picture = {"encoding": "rgb8", "data": bytes(1920 * 1080 * 3)}
    try:
        assert subscriber(bridge, "/eye") is not subscriber(bridge, "/state")
        subscriber(bridge, "/eye").send(cbor2.dumps(publication("/eye", picture)))
        assert until(lambda: sizes) == [1920 * 1080 * 3]
        subscriber(bridge, "/state").send(json.dumps(publication("/state", {"data": [1]})))
        client.publish("/t", m.float_array([2]))
        until(lambda: states and numbers(bridge))
    finally:
        release.set()


def test_silent_loss_is_noticed_and_mended_and_old_commands_are_not_sent(keep, bridge):
    cable = keep(Cable(bridge.port))
    client = keep(connect(cable.url))
    client.advertise("/t", m.FLOAT_ARRAY)
    client.subscribe("/stop", m.BOOL, print)
    first, before = client.link, subscriber(bridge, "/stop")
    cable.plugged = False
    until(lambda: client.link is None)
    client.publish("/t", m.float_array([1]))
    client.send_goal("/gripper", m.GRIPPER_COMMAND, m.gripper_goal(1))
    cable.plugged = True
    until(lambda: client.link is not None)
    assert client.link != first
    client.publish("/t", m.float_array([2]))
    client.close()
    assert (numbers(bridge), goals(bridge)) == ([2], [])
    assert bridge.senders("advertise")[-1] is subscriber(bridge, "/stop") is not before


def test_a_backlog_of_commands_breaks_the_link_rather_than_grow(bridge, client):
    def flood(_):
        for number in range(MOST_FRAMES_WAITING + 1):
            client.publish("/t", m.float_array([number]))

    first = client.link
    client.subscribe("/go", m.BOOL, flood)
    subscriber(bridge, "/go").send(json.dumps(publication("/go", {"data": True})))
    until(lambda: client.link not in (first, None))


def test_silent_streams_are_subscribed_again_but_never_a_stop(bridge, client):
    client.subscribe("/stop", m.BOOL, print)
    client.subscribe("/safety_mode", "ur_dashboard_msgs/SafetyMode", print)
    client.subscribe("/joints", m.JOINT_STATE, print)
    until(lambda: len(bridge.senders("subscribe", topic="/joints")) > 1)
    assert {operation["topic"] for operation in bridge.all("unsubscribe")} == {"/joints"}


def test_bad_frames_and_failing_subscribers_stop_nothing(bridge, client, caplog):
    heard, first = [], client.link
    client.subscribe("/t", m.BOOL, lambda message: message["absent"])
    client.subscribe("/t", m.BOOL, heard.append)
    client.publish("/ready", m.float_array([0]))
    until(lambda: numbers(bridge))
    good = json.dumps(publication("/t", {"data": True}))
    for frame in ["{", "[]", b"\xff", json.dumps(publication(["/t"], 3)), good, good]:
        subscriber(bridge, "/t").send(frame)
    until(lambda: len(heard) == 2)
    assert client.link == first
    assert caplog.text.count("Could not use a message on /t") == 1


def test_a_goal_that_never_ends_blocks_neither_commands_nor_the_next_goal(bridge, client):
    client.send_goal("/gripper", m.GRIPPER_COMMAND, m.gripper_goal(0))
    until(lambda: goals(bridge))
    client.publish("/t", m.float_array([0]))
    client.send_goal("/gripper", m.GRIPPER_COMMAND, m.gripper_goal(1))
    until(lambda: goals(bridge) == [0, 1] and numbers(bridge))
    assert len({*bridge.senders("send_action_goal"), *bridge.senders("publish")}) == 3


def test_the_latest_goal_wins_and_a_failed_one_is_reported(bridge, client, caplog):
    def waver(_):
        for position in range(50):
            client.send_goal("/gripper", m.GRIPPER_COMMAND, m.gripper_goal(position))

    client.subscribe("/go", m.BOOL, waver)
    subscriber(bridge, "/go").send(json.dumps(publication("/go", {"data": True})))
    assert until(lambda: goals(bridge)) == [49]
    failure = {"op": "action_result", "action": "/gripper", "result": False, "values": "no type"}
    bridge.senders("send_action_goal")[0].send(json.dumps(failure))
    until(lambda: "no goal to /gripper: no type" in caplog.text)


def test_a_goal_whose_connection_is_lost_is_a_lost_link(bridge, client):
    first = client.link
    client.send_goal("/gripper", m.GRIPPER_COMMAND, m.gripper_goal(0))
    until(lambda: bridge.senders("send_action_goal"))[0].close()
    until(lambda: client.link != first)


def test_nobody_listening_is_explained():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="ws://127.0.0.1:.*Start rosbridge_server"):
            Rosbridge(f"ws://127.0.0.1:{unused.getsockname()[1]}", patience=0.2)


def test_a_bridge_without_rosapi_is_explained(bridge, client):
    refusal = json.dumps({"op": "service_response", "result": False, "values": "no such service"})
    bridge.obey = lambda connection, _: connection.send(refusal)
    with pytest.raises(InputError, match="no such service.*starts rosapi"):
        client.topics()


@pytest.mark.parametrize("url", ["robot:9090", "http://127.0.0.1", "ws://", "ws://127.0.0.1:x", ""])
def test_bad_addresses_are_refused(url):
    with pytest.raises(InputError, match="ws://robot.local:9090"):
        connect(url)


def test_native_ros_without_a_workspace_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    with pytest.raises(UnavailableError, match="Source your workspace"):
        connect("ros2")


def test_wss_trusts_only_the_right_authority_and_name(keep, tmp_path, monkeypatch):
    if not shutil.which("openssl"):
        lack_system_package("openssl is not installed")
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out lab.pem -subj /CN=lab "
        "-addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "lab.pem", tmp_path / "key.pem")
    bridge = keep(Bridge(ssl=context))
    with pytest.raises(InputError, match="self.signed.*SSL_CERT_FILE"):
        connect(f"wss://127.0.0.1:{bridge.port}")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "lab.pem"))
    with pytest.raises(InputError, match="mismatch"):
        connect(f"wss://localhost:{bridge.port}")
    with closing(connect(f"wss://127.0.0.1:{bridge.port}")) as client:
        client.publish("/t", m.float_array([1]))
    assert numbers(bridge) == [1]
