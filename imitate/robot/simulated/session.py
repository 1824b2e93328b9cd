"""One client's conversation with the rosbridge endpoint."""

import time
from typing import Any, Protocol

from websockets.asyncio.server import ServerConnection

from imitate.robot import messages
from imitate.robot import rosbridge_wire as wire
from imitate.robot.simulated.feeds import LONGEST_QUEUE, Feed
from imitate.robot.simulated.host import Answer
from imitate.robot.transport import Message

MOST_TOPICS = 256
SUCCEEDED, ABORTED = 4, 6
"""From action_msgs/GoalStatus."""


class Graph(Protocol):
    """All that a session shares with the robot and the other sessions."""

    def topics(self) -> dict[str, str]: ...

    def relay(self, topic: str, type: str, message: Message) -> None: ...

    def start_goal(self, action: str, type: str, goal: Message, answer: Answer) -> None: ...


class Session:
    """Lives on the event loop."""

    def __init__(self, connection: ServerConnection, graph: Graph) -> None:
        self.connection, self._graph = connection, graph
        self.advertised: dict[str, str] = {}
        self.feeds: dict[str, Feed] = {}
        self._ids: dict[str, set[str | None]] = {}
        self._replies = Feed(connection, {"queue_length": LONGEST_QUEUE})
        self._handlers = {
            "advertise": self._advertise,
            "unadvertise": self._unadvertise,
            "publish": self._publish,
            "subscribe": self._subscribe,
            "unsubscribe": self._unsubscribe,
            "call_service": self._call_service,
            "send_action_goal": self._send_action_goal,
        }

    def obey(self, operation: wire.Operation) -> None:
        """Raises one of `MALFORMED` if it cannot."""
        if operation["op"] not in self._handlers:
            raise ValueError(f"the operations here are {', '.join(self._handlers)}")
        self._handlers[operation["op"]](operation)

    def close(self) -> None:
        for feed in (self._replies, *self.feeds.values()):
            feed.close()

    def _advertise(self, operation: wire.Operation) -> None:
        topic = _topic(operation, self.advertised)
        # A wrong type is remembered too, so that what is published with it goes nowhere.
        self.advertised[topic] = wire.short_type(operation["type"])
        self._require_type(topic, self.advertised[topic])

    def _unadvertise(self, operation: wire.Operation) -> None:
        self.advertised.pop(operation["topic"], None)

    def _publish(self, operation: wire.Operation) -> None:
        topic, message = operation["topic"], operation["msg"]
        type = self.advertised.get(topic) or self._graph.topics().get(topic)
        if type is None:
            raise ValueError("the topic has not been advertised")
        if not isinstance(message, dict):
            raise ValueError("its msg is not an object")
        self._graph.relay(topic, type, message)

    def _subscribe(self, operation: wire.Operation) -> None:
        topic = _topic(operation, self.feeds)
        if type := operation.get("type"):
            self._require_type(topic, wire.short_type(type))
        ids = self._ids.get(topic, set()) | {operation.get("id")}
        if len(ids) > MOST_TOPICS:
            raise ValueError(f"a client may subscribe to a topic {MOST_TOPICS} times")
        feed = Feed(self.connection, operation)
        if topic in self.feeds:
            self.feeds[topic].close()
        self.feeds[topic], self._ids[topic] = feed, ids

    def _unsubscribe(self, operation: wire.Operation) -> None:
        if ids := self._ids.get(topic := operation["topic"]):
            ids -= {operation["id"]} if "id" in operation else ids
            if not ids:
                del self._ids[topic]
                self.feeds.pop(topic).close()

    def _call_service(self, operation: wire.Operation) -> None:
        service = operation["service"]
        reply = {"op": "service_response", "service": service, **_echoed_id(operation)}
        values = self._service(service)
        reply |= {"values": values or "there is no such service", "result": values is not None}
        self._replies.offer(reply)

    def _service(self, name: str) -> Message | None:
        if name == wire.TIME_SERVICE:
            return {"time": messages.stamp(time.time())}
        if name == wire.TOPICS_SERVICE:
            types = self._graph.topics()
            return {"topics": list(types), "types": list(map(wire.ros2_type, types.values()))}
        return None

    def _send_action_goal(self, operation: wire.Operation) -> None:
        action = operation["action"]
        reply = {"op": "action_result", "action": action, **_echoed_id(operation)}

        def answer(values: Message, is_complete: bool) -> None:
            status = SUCCEEDED if is_complete else ABORTED
            self._replies.offer(reply | {"values": values, "status": status, "result": True})

        type = wire.short_type(operation["action_type"])
        self._graph.start_goal(action, type, operation["args"], answer)

    def _require_type(self, topic: str, type: str) -> None:
        if (known := self._graph.topics().get(topic, type)) != type:
            raise ValueError(f"the topic's type is {known}, not {type}")


def _topic(operation: wire.Operation, held: dict[str, Any]) -> str:
    if not isinstance(topic := operation["topic"], str):
        raise ValueError("its topic is not text")
    if topic not in held and len(held) >= MOST_TOPICS:
        raise ValueError(f"a client may have {MOST_TOPICS} topics")
    return topic


def _echoed_id(operation: wire.Operation) -> wire.Operation:
    return {"id": operation["id"]} if "id" in operation else {}
