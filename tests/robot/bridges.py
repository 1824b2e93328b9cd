"""Servers on loopback for the rosbridge client to meet."""

import contextlib
import json
import socket
import threading
import time

from websockets.exceptions import ConnectionClosed
from websockets.protocol import State
from websockets.sync.server import serve


class Bridge:
    """Notes what it is sent. Like the official one, it obeys each connection in order, takes its
    time, and forgets the rest when the client leaves."""

    def __init__(self, ros=2, ssl=None):
        self.ros = ros
        self.heard = []
        self.connections = []
        self._server = serve(self._talk, "127.0.0.1", 0, ssl=ssl, compression=None, max_queue=None)
        self.port = self._server.socket.getsockname()[1]
        self.url = f"ws://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def obey(self, connection, operation):
        if operation["op"] == "call_service":
            now = {"sec": 1, "nanosec": 0} if self.ros == 2 else {"secs": 1, "nsecs": 0}
            answer = {"op": "service_response", "values": {"time": now}, "result": True}
            connection.send(json.dumps(answer))

    def all(self, op):
        return [operation for _, operation in self.heard if operation["op"] == op]

    def senders(self, op, **fields):
        fields["op"] = op
        return [sender for sender, operation in self.heard if fields.items() <= operation.items()]

    def close(self):
        for connection in self.connections:
            connection.close()
        self._server.shutdown()

    def _talk(self, connection):
        self.connections.append(connection)
        with contextlib.suppress(ConnectionClosed):
            for frame in connection:
                time.sleep(0.001)
                if connection.state is not State.OPEN:
                    return
                self.heard.append((connection, json.loads(frame)))
                self.obey(connection, json.loads(frame))


class Cable:
    """Carries TCP to a port. While it is not `plugged`, nothing passes and nobody is told."""

    def __init__(self, port):
        self.plugged = True
        self._port = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"ws://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                far = socket.create_connection(("127.0.0.1", self._port))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with source, contextlib.suppress(OSError):
            while data := source.recv(65536):
                if self.plugged:
                    sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
