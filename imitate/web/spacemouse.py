"""A 3Dconnexion SpaceMouse that is plugged into this machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from imitate.core.errors import UnavailableError
from imitate.core.progress import log
from imitate.core.spec import Array
from imitate.web.controls import SLOTS

DEAD_ZONE = 0.08


class SpaceMouse:
    """`device` is an open pyspacemouse device whose axes are right, away and up."""

    def __init__(self, device: Any) -> None:
        self._device = device
        self._was_pressed = False

    def read(self) -> tuple[Array, bool]:
        """The push in each slot, and whether a button has gone down since the last reading."""
        from easyhid import HIDException  # type: ignore[import-untyped]

        pushes, clicked, stamp = np.zeros(SLOTS), False, None
        if not self._device.connected:
            return pushes, False
        try:
            # Each call takes one report, and they arrive several times faster than steps.
            while (state := self._device.read()).t != stamp:
                stamp, pressed = state.t, any(state.buttons)
                clicked |= pressed and not self._was_pressed
                self._was_pressed = pressed
        except HIDException:
            log.warning("the SpaceMouse was unplugged; the keyboard still works")
            self._device.close()
            return pushes, False
        pushes[:6] = state.x, state.y, state.z, -state.roll, state.pitch, -state.yaw
        beyond = np.clip((np.abs(pushes) - DEAD_ZONE) / (1 - DEAD_ZONE), 0, 1)
        return np.sign(pushes) * beyond, clicked


@contextmanager
def open_spacemouse() -> Iterator[SpaceMouse]:
    try:
        import pyspacemouse

        device = pyspacemouse.open(axis_convention=pyspacemouse.AxisConvention.HID_Z_UP)
    except ImportError:
        raise UnavailableError(
            "a SpaceMouse needs the package pyspacemouse. In Imitate's folder, "
            "run: pip install '.[spacemouse]'"
        ) from None
    except (RuntimeError, OSError) as error:
        raise UnavailableError(
            f"cannot open a SpaceMouse: {str(error).rstrip('.')}. Plug it into the machine that "
            "runs this command, install hidapi (apt install libhidapi-dev, or brew install "
            "hidapi), and on Linux give your user access to its /dev/hidraw device."
        ) from None
    with device:
        yield SpaceMouse(device)
