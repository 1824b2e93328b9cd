"""pyspacemouse's own decoding, on the reports that a SpaceNavigator sends."""

import struct
import sys
from unittest.mock import Mock

import pytest

from imitate.core.errors import UnavailableError
from imitate.web.spacemouse import SpaceMouse, open_spacemouse


def plugged_in(*reports):
    pyspacemouse = pytest.importorskip("pyspacemouse")
    from pyspacemouse.config_helpers import apply_axis_convention

    model = pyspacemouse.get_device_specs()["SpaceNavigator"]
    upright = apply_axis_convention(model, pyspacemouse.AxisConvention.HID_Z_UP)
    wire = Mock(**{"read.side_effect": [*reports, b"", b"", b""]})
    return SpaceMouse(pyspacemouse.SpaceMouseDevice(upright, wire))


def report(channel, *values):
    """USB HID's axes are right, towards the user, and down. Channel 2 holds turns about them."""
    return struct.pack("<B3h", channel, *values)


def test_latest_report_counts_and_axes_are_the_persons():
    mouse = plugged_in(report(1, 0, 0, 0), report(1, 350, -350, -350), report(2, -350, -350, 350))
    assert mouse.read()[0].tolist() == [1, 1, 1, 1, 1, 1, 0]


def test_tremor_is_ignored_and_a_click_counts_once():
    mouse = plugged_in(report(1, 9, -9, 9), report(3, 1, 0, 0))
    pushes, clicked = mouse.read()
    assert not pushes.any()
    assert clicked
    assert not mouse.read()[1]


def test_unplugging_stops_the_motion():
    unplugged = pytest.importorskip("easyhid").HIDException("gone")
    mouse = plugged_in(report(1, 350, 0, 0), unplugged)
    assert not mouse.read()[0].any()
    assert not mouse.read()[0].any()


def test_missing_package_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspacemouse", None)
    with pytest.raises(UnavailableError, match="pip install .*spacemouse"), open_spacemouse():
        pass
