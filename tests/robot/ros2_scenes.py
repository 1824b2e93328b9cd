"""Run under real ROS 2 by test_ros2.py: our node, and one written with plain rclpy."""

import math
import signal
import threading
from contextlib import closing

import numpy as np
import pytest
import rclpy
from builtin_interfaces.msg import Time
from rclpy.action import ActionServer
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Bool, Float64MultiArray, String
from test_msgs.action import Fibonacci

from imitate.core.errors import UnavailableError
from imitate.robot import messages as m
from imitate.robot.connecting import connect
from tests.robot import ros_peer, specimens
from tests.robot.specimens import until

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def repeat(peer, topic, message, qos):
    publisher = peer.create_publisher(type(message), topic, qos)
    peer.create_timer(0.1, lambda: publisher.publish(message))


def every_type_both_ways(ours, peer):
    arrived = {}

    def listen(topic, type, listing):
        peer.create_subscription(type, topic, lambda got: arrived.update({topic: listing(got)}), 10)

    for topic, (type, listing) in ros_peer.LISTINGS.items():
        listen(topic, type, listing)
    for topic, message in ros_peer.publications(Time(sec=1700000000, nanosec=250000000)).items():
        repeat(peer, topic, message, 10)
    specimens.advertise_everything(ours)
    specimens.hear_everything(ours)
    until(lambda: specimens.send_everything(ours) or arrived == specimens.ARRIVED)
    with pytest.raises(ValueError, match="refused"):
        ours.publish("/to/array", m.float_array([math.nan]))
    ours.subscribe("/nobody", m.POSE, print)
    topics = ours.topics()
    assert (topics["/from/joints"], topics["/to/pose"]) == (m.JOINT_STATE, m.POSE)
    assert "/nobody" not in topics


def late_publishers_of_any_quality(ours, peer):
    picture = Image(height=480, width=640, encoding="rgb8", step=1920)
    picture.data.frombytes(bytes(np.full(480 * 1920, 7, np.uint8)))
    kinds = {m.BOOL: Bool(data=True), m.FLOAT_ARRAY: Float64MultiArray(), m.IMAGE: picture}
    heard = []
    for type, message in kinds.items():
        for qos in (10, qos_profile_sensor_data, LATCHED):
            topic, got = f"/late_{len(heard)}", []
            heard.append(got)
            ours.subscribe(topic, type, got.append)
            repeat(peer, topic, message, qos)
    until(lambda: all(heard))
    assert (specimens.picture(heard[-1][0]) == 7).all()


def events_come_once_even_if_latched_earlier(ours, peer):
    publisher = peer.create_publisher(String, "/events", LATCHED)
    publisher.publish(String(data="earlier"))
    heard = []
    ours.subscribe("/events", m.STRING, lambda message: heard.append(message["data"]))
    until(lambda: heard)
    for count, word in enumerate(["again", "again", "last"], 2):
        publisher.publish(String(data=word))
        until(lambda count=count: len(heard) >= count)
    assert heard == ["earlier", "again", "again", "last"]


def goals(ours, peer):
    orders = []

    def execute(handle):
        orders.append(handle.request.order)
        handle.succeed()
        return Fibonacci.Result()

    ActionServer(peer, Fibonacci, "/count", execute)
    for order in (3, 4):
        ours.send_goal("/count", "test_msgs/Fibonacci", {"order": order})
        until(lambda order=order: order in orders)
    assert orders == [3, 4]
    with pytest.raises(UnavailableError, match="lacks absent_msgs/action/Grip"):
        ours.send_goal("/grip", "absent_msgs/Grip", {})


def a_hold_after_ctrl_c_is_delivered(ours, peer):
    heard = []
    peer.create_subscription(Float64MultiArray, "/arm", lambda got: heard.append(got.data[0]), 10)
    ours.advertise("/arm", m.FLOAT_ARRAY)
    until(lambda: ours.publish("/arm", m.float_array([0])) or heard)
    assert ours.subscribers("/arm") == 1
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    assert ours.link is not None
    ours.publish("/arm", m.float_array([1]))
    ours.close()
    assert ours.link is None
    until(lambda: heard[-1] == 1)


SCENES = [
    every_type_both_ways,
    late_publishers_of_any_quality,
    events_come_once_even_if_latched_earlier,
    goals,
    a_hold_after_ctrl_c_is_delivered,
]

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    for scene in SCENES:
        peer, executor = rclpy.create_node("peer"), SingleThreadedExecutor()
        executor.add_node(peer)
        spinning = threading.Thread(target=executor.spin, daemon=True)
        spinning.start()
        with closing(connect("ros2")) as ours:
            scene(ours, peer)
        executor.shutdown()
        spinning.join()
        peer.destroy_node()
        print(scene.__name__)
    rclpy.shutdown()
