"""Our client against recordings of the official bridge. See recordings/README.md."""

import base64
import json
import re
from contextlib import closing
from pathlib import Path

import pytest

from imitate.robot import messages as m
from imitate.robot import rosbridge_wire as wire
from imitate.robot.connecting import connect
from tests.robot import specimens
from tests.robot.bridges import Bridge

ANSWERS = {
    "subscribe": ("publish", "topic"),
    "call_service": ("service_response", "service"),
    "send_action_goal": ("action_result", "action"),
}


class Replay(Bridge):
    """Answers each operation with the very frames that the official bridge answered with."""

    def __init__(self, ros):
        path = Path(__file__).parent / "recordings" / f"ros{ros}.jsonl"
        *lines, witness = map(json.loads, path.read_text().splitlines())
        self.arrived = witness["arrived"]
        self.sent = [json.loads(line["text"]) for line in lines if line["from"] == "client"]
        self._frames = [
            line.get("text") or base64.b64decode(line["base64"])
            for line in lines
            if line["from"] == "bridge"
        ]
        super().__init__()

    def obey(self, connection, operation):
        if operation["op"] in ANSWERS:
            op, key = ANSWERS[operation["op"]]
            answers = (
                frame
                for frame in self._frames
                if {"op": op, key: operation[key]}.items() <= wire.decode(frame).items()
            )
            connection.send(next(answers))


def distinct(operations):
    """Without the goals' random ids, and the repeats that a slow machine may cause."""
    return {
        re.sub(r"imitate-[-0-9a-f]+", "ID", json.dumps(operation, sort_keys=True))
        for operation in operations
        if operation["op"] != "unsubscribe"
    }


@pytest.mark.parametrize("ros", [1, 2])
def test_we_read_what_the_official_bridge_sent(ros):
    with closing(Replay(ros)) as bridge, closing(connect(bridge.url)) as client:
        specimens.hear_everything(client)
        types = {topic: type for topic, (type, _, _) in specimens.READ.items()}
        assert types.items() <= client.topics().items()


@pytest.mark.parametrize("ros", [1, 2])
def test_we_send_what_the_official_bridge_delivered_intact(ros):
    with closing(Replay(ros)) as bridge, closing(connect(bridge.url)) as client:
        specimens.advertise_everything(client)
        specimens.hear_everything(client)
        client.topics()
        specimens.send_everything(client)
        client.send_goal(*specimens.GOAL)
        arrived = specimens.ARRIVED | {"/gripper": [0.04, 20]}
        if ros == 2:
            goal = m.parallel_gripper_goal("finger", 0.01, 5)
            client.send_goal("/parallel", m.PARALLEL_GRIPPER_COMMAND, goal)
            arrived["/parallel"] = [["finger"], [0.01], [5]]
    assert distinct(operation for _, operation in bridge.heard) == distinct(bridge.sent)
    assert bridge.arrived == arrived
