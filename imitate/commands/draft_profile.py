"""`imitate draft-profile`"""

import tomllib
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from imitate.core.errors import InputError, require_between
from imitate.core.files import require_writable, write_bytes


@dataclass(frozen=True)
class Draft:
    profile: str
    observations: dict[str, str]
    """The topic of each."""
    controllers: dict[str, str | None]
    """The topic of each arm and gripper. None where none was recognised."""
    blanks: list[str]
    """The keys that must be filled in before the profile can be used."""


def draft_profile(
    out: str | Path,
    /,
    *,
    url: str = "ws://127.0.0.1:9090",
    controller: str | None = None,
    seconds: float = 2.0,
    overwrite: bool = False,
) -> Draft:
    """Draft a robot's profile from its live topics. It only listens, and nothing moves.

    Limits are left blank, and the draft is refused until you have filled them in.

    Args:
        out: The profile to write. Its name ends in .toml.
        url: The robot's rosbridge server, or ros2.
        controller: The topic to drive the arm by. By default the safest kind that it has.
        seconds: How long to listen.
        overwrite: Replace the profile if it exists.
    """
    from imitate.robot.blanks import BLANK, blanks
    from imitate.robot.connecting import connect
    from imitate.robot.drafting.draft import draft
    from imitate.robot.drafting.survey import survey

    out = Path(out)
    if out.suffix.lower() != ".toml":
        raise InputError(f"{out} does not end in .toml. Run: imitate draft-profile OUT.toml")
    require_between("--seconds", seconds, 0.01, 60)
    require_writable(out, overwrite=overwrite)
    with closing(connect(url)) as transport:
        text = draft(survey(transport, seconds), url, controller)
    write_bytes(out, text.encode(errors="replace"))
    keys = tomllib.loads(text)
    driven = keys["arms"] | keys.get("grippers", {})
    return Draft(
        profile=str(out),
        observations={name: table["topic"] for name, table in keys["observations"].items()},
        controllers={n: None if t["topic"] == BLANK else t["topic"] for n, t in driven.items()},
        blanks=blanks(keys),
    )
