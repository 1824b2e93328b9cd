"""The Transport that is a ROS 2 node."""

import os
import threading
import time
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from imitate.core.progress import log
from imitate.robot import messages
from imitate.robot.ros2.conversion import find_class, to_native
from imitate.robot.ros2.hearing import Hearing
from imitate.robot.rosbridge_wire import short_type
from imitate.robot.transport import Message

DISCOVERY_SECONDS = 2.0
"""DDS never says that it has found everyone. This is how long `topics` gives it."""
REVIEW_SECONDS = 0.1
CLOSING_SECONDS = 1.0


class Spinner:
    """A node and the thread that runs its callbacks."""

    def __init__(self, name: str, context: Any) -> None:
        self.node = rclpy.create_node(
            name, context=context, enable_rosout=False, start_parameter_services=False
        )
        self._hearings: dict[str, Hearing] = {}
        self._lock = threading.Lock()
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)
        self._stopping = False
        self.thread = threading.Thread(target=self._spin, name=name, daemon=True)
        self.thread.start()

    def subscribe(self, topic: str, type: str, receive: Callable[[Message], None]) -> None:
        with self._lock:
            if topic not in self._hearings:
                self._hearings[topic] = Hearing(self.node, topic, type, receive)
            else:
                self._hearings[topic].listeners.add(receive)

    def stop(self) -> None:
        self._stopping = True
        self._executor.wake()
        self.thread.join()
        self._executor.shutdown()

    def _spin(self) -> None:
        while not self._stopping:
            review = time.monotonic() + REVIEW_SECONDS
            while not self._stopping and time.monotonic() < review:
                self._executor.spin_once(REVIEW_SECONDS)
            with self._lock:
                for hearing in self._hearings.values():
                    hearing.follow_publishers()


class Ros2Node:
    """It has a context of its own and leaves signals alone, so that it can still tell the arm to
    hold after Ctrl-C. Pictures arrive on a second node, where they delay nothing else."""

    def __init__(self, name: str) -> None:
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self._born = time.monotonic()
        self._names = [f"{name}_{os.getpid()}", f"{name}_{os.getpid()}_pictures"]
        self._control, self._pictures = (Spinner(each, self._context) for each in self._names)
        self._node = self._control.node
        self._publishers: dict[str, Any] = {}
        self._actions: dict[str, Any] = {}
        self._waiting_goals: dict[str, Any] = {}
        self._lock = threading.RLock()
        self._closed = False
        self._node.create_timer(REVIEW_SECONDS, self._send_waiting_goals)

    @property
    def link(self) -> int | None:
        """DDS has no connection to lose: a robot that has gone shows as stale observations."""
        return 0 if self._control.thread.is_alive() and not self._closed else None

    def subscribe(self, topic: str, type: str, receive: Callable[[Message], None]) -> None:
        spinner = self._pictures if type in messages.PICTURES else self._control
        spinner.subscribe(topic, type, receive)

    def advertise(self, topic: str, type: str) -> None:
        """Reliably, which suits best-effort subscribers too."""
        depth = 1 if type in messages.PICTURES else 10
        with self._lock:
            if topic not in self._publishers:
                publisher = self._node.create_publisher(find_class(type), topic, depth)
                self._publishers[topic] = publisher

    def subscribers(self, topic: str) -> int:
        """How many listen to a topic that we have advertised."""
        with self._lock:
            return 0 if self._closed else self._publishers[topic].get_subscription_count()

    def publish(self, topic: str, message: Message) -> None:
        messages.require_finite(topic, message)
        publisher = self._publishers[topic]
        native = to_native(message, publisher.msg_type())
        with self._lock:
            if not self._closed:
                publisher.publish(native)

    def send_goal(self, action: str, type: str, goal: Message) -> None:
        messages.require_finite(action, goal)
        interface = find_class(type, "action")
        native = to_native(goal, interface.Goal())
        with self._lock:
            if self._closed:
                return
            if action not in self._actions:
                self._actions[action] = ActionClient(self._node, interface, action)
            self._waiting_goals[action] = (native, time.monotonic() + DISCOVERY_SECONDS)
            self._send_waiting_goals()

    def topics(self) -> dict[str, str]:
        time.sleep(max(0.0, self._born + DISCOVERY_SECONDS - time.monotonic()))
        types = {}
        for topic, _ in self._node.get_topic_names_and_types():
            ends = self._node.get_publishers_info_by_topic(topic)
            ends += self._node.get_subscriptions_info_by_topic(topic)
            if others := [end for end in ends if end.node_name not in self._names]:
                types[topic] = short_type(others[0].topic_type)
        return types

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._send_waiting_goals()
            self._closed = True
        deadline = time.monotonic() + CLOSING_SECONDS
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=max(0.0, deadline - time.monotonic())))
        for spinner in (self._control, self._pictures):
            spinner.stop()
        for client in self._actions.values():
            client.destroy()
        for spinner in (self._control, self._pictures):
            spinner.node.destroy_node()
        self._context.try_shutdown()

    def _send_waiting_goals(self) -> None:
        """A goal is lost if it is sent before DDS has matched the new client with its server."""
        with self._lock:
            for action, (goal, deadline) in list(self._waiting_goals.items()):
                if self._actions[action].server_is_ready():
                    self._actions[action].send_goal_async(goal)
                elif time.monotonic() > deadline:
                    log.warning(f"Dropped a goal for {action}, which has no server.")
                else:
                    continue
                del self._waiting_goals[action]
