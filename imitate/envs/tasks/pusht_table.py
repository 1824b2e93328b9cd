"""One world of PushT. The scene, its starts and its pixels are gym-pusht's own."""

import math

import cv2
import numpy as np
import shapely
from gym_pusht.envs import PushTEnv

from imitate.core.spec import Array
from imitate.envs.cameras import Size

SUBSTEPS = 10


class Table:
    """A pose is the agent's x and y, then the block's x, y and angle; a velocity is alike."""

    def __init__(self) -> None:
        self._scene = PushTEnv()

    def start(self, seed: int) -> None:
        self._scene.reset(seed=seed)

    def place(self, pose: Array, velocity: Array) -> None:
        scene = self._scene
        scene._setup()
        agent, block = scene.agent, scene.block
        # The block turns about its centre of mass, which moves its origin. So the angle goes first.
        agent.position, block.angle, block.position = tuple(pose[:2]), pose[4], tuple(pose[2:4])
        # At rest nothing moves in one step, but Chipmunk finds the contacts and their overlaps.
        scene.space.step(scene.dt)
        agent.velocity, block.velocity = tuple(velocity[:2]), tuple(velocity[2:4])
        block.angular_velocity = velocity[4]

    def push(self, target_x: float, target_y: float) -> int:
        """Drive the agent for one step, and return the contact points a substep, rounded up.

        This equals `PushTEnv.step` to the last bit, without its arrays and its coverage.
        """
        scene = self._scene
        agent, space, stiffness, damping = scene.agent, scene.space, scene.k_p, scene.k_v
        scene.n_contact_points = 0
        speed_x, speed_y = agent.velocity
        for _ in range(SUBSTEPS):
            x, y = agent.position
            speed_x += (stiffness * (target_x - x) - damping * speed_x) * scene.dt
            speed_y += (stiffness * (target_y - y) - damping * speed_y) * scene.dt
            agent.velocity = speed_x, speed_y
            space.step(scene.dt)
        return math.ceil(scene.n_contact_points / SUBSTEPS)

    def pose(self) -> tuple[float, ...]:
        agent, block = self._scene.agent, self._scene.block
        return *agent.position, *block.position, block.angle

    def velocity(self) -> tuple[float, ...]:
        agent, block = self._scene.agent, self._scene.block
        return *agent.velocity, *block.velocity, block.angular_velocity

    def picture(self, size: Size) -> Array:
        canvas = self._scene._draw()
        # Shrinking the canvas where it lies spares a transposed copy, which is most of the work.
        pixels = np.frombuffer(canvas.get_buffer(), np.uint8).reshape(*canvas.get_size(), 4)
        return cv2.resize(pixels, size[::-1])[..., [bit // 8 for bit in canvas.get_shifts()[:3]]]


class Goal:
    """Where the block belongs."""

    def __init__(self) -> None:
        scene = PushTEnv()
        scene.reset(seed=0)
        bars = [shapely.Polygon(bar.get_vertices()) for bar in scene.block.shapes]
        self._outline = shapely.get_coordinates(shapely.normalize(shapely.union_all(bars)))
        self._area = shapely.Polygon(on_table(self._outline, scene.goal_pose[None])[0])

    def coverage(self, blocks: Array) -> Array:
        """The share of it that is under the block, for each x, y and angle."""
        shapes = shapely.polygons(on_table(self._outline, blocks))
        return shapely.area(shapely.intersection(self._area, shapes)) / self._area.area


def on_table(points: Array, blocks: Array) -> Array:
    """Points of the block's own frame, for each x, y and angle: (blocks, points, 2)."""
    x, y, angle = blocks.T[..., None]
    across, along = points.T
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([x + cos * across - sin * along, y + sin * across + cos * along], axis=-1)
