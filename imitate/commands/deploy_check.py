"""`imitate deploy --check`"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from imitate.robot.dry_run import DryStep
    from imitate.robot.senses import Hearing


@dataclass(frozen=True)
class DeployCheck:
    robot: str
    url: str
    needed: dict[str, tuple[int, ...]]
    """The shape of each observation that the policy reads."""
    observations: "list[Hearing]"
    """Those, and the ones that safety takes, as they come from the robot."""
    action_names: tuple[str, ...]
    actions: "list[DryStep]"
    """The first few of an episode that began here and now. None was sent."""
    notes: list[str]
    problems: list[str]
    """With any, the command's exit status is 2."""


def deploy_check(
    policy: str | Path, robot: str | Path, url: str | None, actions: str | None, task: str | None
) -> DeployCheck:
    """The arguments are those of `deploy`. It subscribes, and publishes nothing."""
    from imitate.commands.live_player import find_live_player
    from imitate.robot.checking import Check
    from imitate.robot.profile import find_profile

    profile = find_profile(robot)
    player, url = find_live_player(policy, task), url or profile.url
    check = Check(profile, player.spec, actions)
    check.run(url, lambda offered: player.actor(offered, actions))
    return DeployCheck(
        robot=profile.name,
        url=url,
        needed={name: feature.shape for name, feature in player.spec.observations.items()},
        observations=check.hearings,
        action_names=check.action_names,
        actions=check.steps,
        notes=check.notes,
        problems=check.problems,
    )
