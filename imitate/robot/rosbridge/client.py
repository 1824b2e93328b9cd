"""The Transport that speaks to a rosbridge server."""

import ssl
import threading
import time
import uuid
from collections.abc import Callable

from websockets.exceptions import InvalidHandshake, InvalidURI
from websockets.uri import parse_uri

from imitate.core.errors import InputError, first_line
from imitate.robot import messages
from imitate.robot import rosbridge_wire as wire
from imitate.robot.rosbridge.channel import Channel, first_cause
from imitate.robot.rosbridge.session import Session
from imitate.robot.rosbridge.sockets import BridgeError, ask, connected
from imitate.robot.transport import Message

CONNECTING_SECONDS = 6.0


class Rosbridge:
    """Commands and state share one connection, whose health is `link`. Pictures, goals and
    questions, any of which could hold it up, each have their own."""

    def __init__(self, url: str, patience: float = CONNECTING_SECONDS) -> None:
        """Tries for `patience` seconds to connect, then raises InputError."""
        try:
            parse_uri(url)
        except (InvalidURI, ValueError) as error:
            raise InputError(f"{error}. Write the address as in ws://robot.local:9090.") from None
        self._url = url
        self._pictures: Channel | None = None
        self._lock = threading.Lock()
        self._control = Channel(url, "rosbridge")
        try:
            self._await_link(time.monotonic() + patience)
        except BaseException:
            self.close()
            raise

    @property
    def link(self) -> int | None:
        session = self._control.session
        return session.number if session else None

    def subscribe(self, topic: str, type: str, receive: Callable[[Message], None]) -> None:
        if type not in messages.PICTURES:
            self._control.subscribe(topic, type, receive)
            return
        with self._lock:
            self._pictures = self._pictures or Channel(self._url, "rosbridge pictures")
        self._pictures.subscribe(topic, type, receive)

    def advertise(self, topic: str, type: str) -> None:
        self._control.advertise(topic, type)

    def publish(self, topic: str, message: Message) -> None:
        messages.require_finite(topic, message)
        if session := self._control.session:
            self._publish(session, topic, message)

    def send_goal(self, action: str, type: str, goal: Message) -> None:
        messages.require_finite(action, goal)
        session = self._control.session
        if session and session.ros == 1:
            # With no stamp, actionlib orders goals by its own clock.
            goal_id = {"stamp": messages.stamp(0), "id": f"imitate-{uuid.uuid4()}"}
            message = {"header": messages.header(0), "goal_id": goal_id, "goal": goal}
            self.advertise(f"{action}/goal", f"{type}ActionGoal")
            self._publish(session, f"{action}/goal", message)
        elif session:
            operation = {
                "op": "send_action_goal",
                "id": f"imitate-{uuid.uuid4()}",
                "action": action,
                "action_type": wire.ros2_type(type, "action"),
                "args": goal,
            }
            self._control.soon(session.send_goal, action, wire.encode(operation))

    def topics(self) -> dict[str, str]:
        async def list_topics() -> dict[str, str]:
            async with connected(self._url) as bridge:
                answer = await ask(bridge, wire.TOPICS_SERVICE)
            return dict(zip(answer["topics"], map(wire.short_type, answer["types"]), strict=True))

        try:
            return self._control.wait_for(list_topics())
        except Exception as error:
            raise self._unreachable(first_cause(error)) from error

    def close(self) -> None:
        self._control.close()
        if self._pictures:
            self._pictures.close()

    def _publish(self, session: Session, topic: str, message: Message) -> None:
        spelt = wire.for_ros1(message) if session.ros == 1 else message
        frame = wire.encode({"op": "publish", "topic": topic, "msg": spelt})
        self._control.soon(session.send, frame)

    def _await_link(self, deadline: float) -> None:
        while self.link is None:
            error = self._control.error
            if isinstance(error, ssl.SSLError) or time.monotonic() > deadline:
                raise self._unreachable(error or TimeoutError())
            time.sleep(0.005)

    def _unreachable(self, error: BaseException) -> InputError:
        cause = first_line(error) or "it does not answer"
        if isinstance(error, ssl.SSLCertVerificationError):
            cause = error.verify_message.rstrip(".")
            cure = (
                "Use the name that is on its certificate. To trust your lab's own authority, "
                "set SSL_CERT_FILE to that authority's certificate."
            )
        elif isinstance(error, ssl.SSLError | InvalidHandshake):
            cure = "Check the port, and whether the bridge takes ws:// or wss://."
        elif isinstance(error, BridgeError):
            cure = "Start the bridge by its launch file, which starts rosapi as well."
        else:
            cure = "Start rosbridge_server on the robot, or `imitate sim-robot TASK` to rehearse."
        return InputError(f"cannot use rosbridge at {self._url}: {cause}. {cure}")
