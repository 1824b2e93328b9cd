"""Broad randomisation of any arm task, by one number."""

from dataclasses import replace

from imitate.envs.arm.settings import ArmParameters
from imitate.envs.arm.variation_settings import Colour, Light, Offset
from imitate.envs.drawn import Drawn
from imitate.envs.dynamics import LIMITS
from imitate.envs.physics import Quantity

FACTORS = {"mass": (0.5, 2.0), "friction": (0.6, 1.2), "gains": (0.8, 1.25)}
"""On the model's own values. Here and below, the figures are those of `variety = 1`."""
DELAY = 0.08
NOISE = {
    "joint_positions": 0.001,
    "ee_pose": 0.0005,
    "gripper": 0.005,
    "force": 0.5,
    "torque": 0.02,
}
OBJECT_NOISE = 0.001
BLENDS = {"table": 0.7, "background": 1.0, "arm": 0.5}
OBJECT_BLEND = 0.4
"""Less than half, so that objects can still be told apart by their colours."""
CAMERA_OFFSETS = {"wrist": (0.005, 2.0), "front": (0.02, 2.0)}
"""Metres along each axis, and degrees about it."""


def varied(given: ArmParameters, offered: dict[str, Quantity]) -> ArmParameters:
    """With a range for whatever the task file leaves out, as wide as its `variety` says."""
    if not (variety := given.variety):
        return given

    def around(middle: float, by: float) -> Drawn:
        return middle - by * variety, middle + by * variety

    def scaled(table: str, names: list[str]) -> dict[str, Drawn]:
        low, high = (factor**variety for factor in FACTORS[table])
        found = {name: offered.get(f"{table}.{name}") for name in names}
        nominal = {name: quantity.nominal for name, quantity in found.items() if quantity}
        return {name: _within(table, own * low, own * high) for name, own in nominal.items()}

    objects = list(given.objects)
    tracked = [f"{name}_{reading}" for name in objects for reading in ("pose", "from_gripper")]
    noise = NOISE | dict.fromkeys(tracked, OBJECT_NOISE)
    blends = BLENDS | dict.fromkeys(objects, OBJECT_BLEND)
    colours = {name: Colour(blend=(0, min(most * variety, 1))) for name, most in blends.items()}
    offsets = {
        name: Offset(*[around(0, metres)] * 3, *[around(0, degrees)] * 3)
        for name, (metres, degrees) in CAMERA_OFFSETS.items()
    }
    sun = {
        "azimuth": around(-36, 160),
        "elevation": (67 - 33 * variety, min(67 + 23 * variety, 90)),
    }
    tints = dict.fromkeys(("red", "green", "blue"), around(1, 0.15))
    return replace(
        given,
        mass=scaled("mass", objects) | given.mass,
        friction=scaled("friction", objects) | given.friction,
        gains=scaled("gains", ["stiffness", "damping"]) | given.gains,
        delay=(0, DELAY * variety) if given.delay is None else given.delay,
        noise={name: (0, most * variety) for name, most in noise.items()} | given.noise,
        colours=colours | given.colours,
        light=given.light or Light(**sun, strength=around(1, 0.35), **tints),
        camera_offsets=offsets | given.camera_offsets,
    )


def _within(table: str, low: float, high: float) -> Drawn:
    least, most = LIMITS[table]
    return min(max(low, least), most), min(max(high, least), most)
