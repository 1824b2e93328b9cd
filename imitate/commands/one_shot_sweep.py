"""The space that `one-shot` will move a robot through, in words and in a picture."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from imitate.coarse_to_fine.gathering import FASTEST, LOWEST_TOP, TURN, Volume, likely_steps
from imitate.coarse_to_fine.poses import UP
from imitate.commands.figures import drawing
from imitate.commands.one_shot_material import Plan
from imitate.commands.one_shot_picture import BLUE, ORANGE
from imitate.core.errors import InputError
from imitate.core.spec import Array
from imitate.robot.driving.spaces import Poses
from imitate.robot.profile import Profile

BRAKING = 0.01
"""Metres. The sweep is no faster than the arm can stop from in so far."""
CAMERA_DELAY = 0.4
"""Seconds for which the hand rests before a picture is taken to show it at rest."""


@dataclass(frozen=True)
class Sweep:
    volume: Volume
    """Confined to the robot's workspace, and to its pace."""
    shown: Array
    """The demonstration's positions, which the hand follows as far as the last bottleneck."""
    bottlenecks: list[Array]
    crossings: list[Array]
    """The ends of each straight way between two volumes' tops, which may lie outside both."""
    rate: float

    @classmethod
    def of(cls, plan: Plan, volume: Volume, profile: Profile) -> "Sweep":
        (arm,) = profile.arms.values()
        limits, rate = arm.limits, profile.rate
        low, high = np.array(limits.workspace_low), np.array(limits.workspace_high)
        path = plan.arm.path(plan.demonstration)
        bottlenecks = [stage.bottleneck(path) for stage in plan.stages]
        for number, place in enumerate((pose[:3, 3] for pose in bottlenecks), 1):
            if (place < low).any() or (place + LOWEST_TOP * UP > high).any():
                raise InputError(
                    f"stage {number} begins at {_metres(place)}, and needs {LOWEST_TOP:g} m above "
                    f"it, but the workspace of {profile.name} is from {_metres(low)} to "
                    f"{_metres(high)}. Demonstrate well inside it."
                )
        speed, braking = (Poses().each(n)[:3].min() for n in (limits.speed, limits.acceleration))
        fastest = min(FASTEST, speed / rate, math.sqrt(2 * braking * BRAKING) / rate)
        rest = plan.arm.delay + math.ceil(CAMERA_DELAY * rate)
        volume = replace(volume, workspace=(low, high), fastest=fastest, rest=rest)
        tops = np.array([volume.top(bottleneck)[:3, 3] for bottleneck in bottlenecks])
        crossings = [tops[n : n + 2] for n, s in enumerate(plan.stages[:-1]) if s.picks_up(path)]
        shown = path.poses[: plan.stages[-1].entry + 1, :3, 3]
        return cls(volume, shown, bottlenecks, crossings, rate)

    def seconds(self, views_left: list[int]) -> float:
        return (len(self.shown) + sum(likely_steps(n, self.volume) for n in views_left)) / self.rate

    def words(self) -> str:
        volume, lines = self.volume, ["The fingertips will follow the demonstration, and sweep:"]
        for number, bottleneck in enumerate(self.bottlenecks, 1):
            points = self._outline(bottleneck)
            low, high = points.min(axis=0), points.max(axis=0)
            spans = (f"{n} {a:.3f} to {b:.3f}" for n, a, b in zip("xyz", low, high, strict=True))
            whole = np.array([volume.width, volume.width, volume.height])
            cut = "" if np.allclose(high - low, whole) else ", cut to the workspace"
            lines.append(
                f"  stage {number}: a pyramid on its tip at {_metres(bottleneck[:3, 3])}, within "
                f"{', '.join(spans)} m{cut}"
            )
        for start, end in self.crossings:
            lines.append(f"  and straight from {_metres(start)} to {_metres(end)} m, and back")
        lines.append(
            f"The hand moves at up to {volume.fastest * self.rate:.2f} m/s there, and turns up to "
            f"{math.degrees(TURN):.0f}° either way. It, its camera and the arm need room besides."
        )
        return "\n".join(lines)

    def draw(self, path: Path) -> None:
        from matplotlib.patches import Polygon, Rectangle
        from scipy.spatial import ConvexHull

        assert self.volume.workspace is not None
        low, high = self.volume.workspace
        views = {"from above": [0, 1], "from the side": [0, 2], "from the front": [1, 2]}
        with drawing(path, 12, 4.4) as figure:
            figure.set_layout_engine("constrained")
            figure.suptitle("Where the fingertips will go. The hand and the arm need room besides.")
            for axes, (title, own) in zip(figure.subplots(1, 3), views.items(), strict=True):
                box = Rectangle(
                    tuple(low[own]), *(high - low)[own], fill=False, ls="--", color="grey"
                )
                drawn = {"workspace": axes.add_patch(box)}
                for bottleneck in self.bottlenecks:
                    flat = self._outline(bottleneck)[:, own]
                    hull = Polygon(flat[ConvexHull(flat, qhull_options="QJ").vertices], color=BLUE)
                    hull.set_alpha(0.3)
                    drawn["swept"] = axes.add_patch(hull)
                    (drawn["bottleneck"],) = axes.plot(*bottleneck[own, 3], "k*", markersize=9)
                for way in (self.shown, *self.crossings):
                    (drawn["way there"],) = axes.plot(*way[:, own].T, color=ORANGE)
                across, up = (f"{'xyz'[axis]} (m)" for axis in own)
                axes.set(title=title, xlabel=across, ylabel=up, aspect="equal")
            figure.legend(drawn.values(), drawn, loc="outside lower center", ncols=len(drawn))

    def _outline(self, bottleneck: Array) -> Array:
        """Points on the volume's edges, from its tip to its top."""
        volume, tip = self.volume, bottleneck[:3, 3]
        rises = np.linspace(volume.clearance, volume.height, 60)
        far = [np.add(tip, (x, y, rise)) for rise in rises for x in (-1, 1) for y in (-1, 1)]
        return np.array([tip, *(volume.confined(point, tip) for point in far)])


def _metres(place: Array) -> str:
    return f"({', '.join(f'{value:z.3f}' for value in place)})"
