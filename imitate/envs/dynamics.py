"""The `[parameters]` in which a real robot differs from its model, for any MuJoCo task."""

from dataclasses import dataclass, field

from imitate.envs.drawn import Drawn, require_within

LIMITS = {
    "mass": (0.001, 1000.0),
    "friction": (0.0, 10.0),
    "damping": (0.0, 10_000.0),
    "joint_friction": (0.0, 1000.0),
    "gains": (0.05, 20.0),
    "delay": (0.0, 1.0),
    "noise": (0.0, 100.0),
}


@dataclass(frozen=True, kw_only=True)
class Dynamics:
    """Units are SI. What is left out stays as the model has it."""

    mass: dict[str, Drawn] = field(default_factory=dict)
    """By body. Its inertia keeps in proportion."""
    friction: dict[str, Drawn] = field(default_factory=dict)
    """By body: the coefficient of sliding friction against what it touches."""
    damping: dict[str, Drawn] = field(default_factory=dict)
    """By joint: the force or torque that resists a unit of speed."""
    joint_friction: dict[str, Drawn] = field(default_factory=dict)
    """By joint: the force or torque that resists any motion."""
    gains: dict[str, Drawn] = field(default_factory=dict)
    """Factors on the servos' `stiffness` and `damping`."""
    delay: Drawn | None = None
    """From an action to its effect."""
    noise: dict[str, Drawn] = field(default_factory=dict)
    """By observation: the standard deviation of each component's error, in its own unit."""

    def __post_init__(self) -> None:
        for table, limits in LIMITS.items():
            require_within(*limits, **self.paths(table))

    def paths(self, *tables: str) -> dict[str, Drawn]:
        """What is given in some tables, by dotted path."""
        given: dict[str, Drawn] = {}
        for table in tables:
            if isinstance(settings := getattr(self, table), dict):
                given |= {f"{table}.{key}": setting for key, setting in settings.items()}
            elif settings is not None:
                given[table] = settings
        return given
