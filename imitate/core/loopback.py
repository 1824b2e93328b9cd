"""Listening for programs on this machine alone."""

import socket

from imitate.core.errors import InputError, require_between

LOOPBACK = "127.0.0.1"


def listen(port: int, cure: str) -> socket.socket:
    """Port 0 takes any that is free. `cure` says what to do if the port cannot be had."""
    require_between("port", port, 0, 65535)
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {error.strerror}. {cure}") from None
