"""What the commands that work both in simulation and on a robot ask of their options."""

from imitate.core.errors import InputError


def require_robot(robot: object, **options: object) -> None:
    """Refuse those that mean nothing without --robot, which alone lets hardware move."""
    if not robot and (given := [name for name, value in options.items() if value]):
        raise InputError(f"--{given[0]} is for a robot. Add --robot PROFILE, or leave it out.")
