"""Variations that only cameras notice. Each keeps its draws in `values`, one row a world, which
are saved with the state, and paints them into the model that is about to be drawn."""

import mujoco
import numpy as np
from mujoco.batch import Batch
from scipy.spatial.transform import Rotation

from imitate.core.errors import InputError, unknown
from imitate.core.spec import Array
from imitate.envs.arm.placement import MOST_DRAWS, posed
from imitate.envs.arm.poses import length
from imitate.envs.arm.scene import DISTRACTOR, SUN
from imitate.envs.arm.variation_settings import Colour, Distractors, Light, Offset
from imitate.envs.drawn import draw

SHAPES = (
    mujoco.mjtGeom.mjGEOM_BOX,
    mujoco.mjtGeom.mjGEOM_CYLINDER,
    mujoco.mjtGeom.mjGEOM_ELLIPSOID,
)


class Clutter:
    def __init__(self, settings: Distractors, objects: list[str], batch: Batch) -> None:
        """`objects` are the model's names for the bodies to keep clear of."""
        self._settings, self._batch = settings, batch
        model = batch.model
        self._data = mujoco.MjData(model)
        roots = [model.body(name).rootid[0] for name in objects]
        self._obstacles = np.isin(model.body_rootid[model.geom_bodyid], roots)
        self.values = np.zeros((batch.nsim, settings.count, 10))
        """For each distractor: x, y, yaw, shape, three half sizes, then red, green and blue."""

    def start(self, world: int, random: np.random.Generator) -> None:
        settings, data = self._settings, posed(self._batch, world, self._data)
        centres = data.geom_xpos[self._obstacles, :2]
        radii = self._batch.model.geom_rbound[self._obstacles]
        for row in self.values[world]:
            halves = np.divide(draw(random, *[settings.size] * 3), 2)
            radius = np.hypot(*halves[:2])
            place = self._free_place(random, centres, radii + radius + settings.gap)
            yaw, shape = random.uniform(0, np.pi), random.integers(len(SHAPES))
            row[:] = *place, yaw, shape, *halves, *random.uniform(0, 1, 3)
            centres, radii = np.vstack([centres, place]), np.append(radii, radius)

    def paint(self, model: mujoco.MjModel, world: int) -> None:
        for index, row in enumerate(self.values[world]):
            (x, y, yaw, shape), halves, colour = np.split(row, [4, 7])
            geom, kind = model.geom(f"{DISTRACTOR}{index}"), SHAPES[int(shape) % len(SHAPES)]
            geom.type, geom.rgba[:3] = int(kind), colour
            geom.size = halves[[0, 2, 1]] if kind == mujoco.mjtGeom.mjGEOM_CYLINDER else halves
            geom.pos, geom.quat = (x, y, halves[2]), (np.cos(yaw / 2), 0, 0, np.sin(yaw / 2))

    def _free_place(self, random: np.random.Generator, centres: Array, distances: Array) -> Array:
        for _ in range(MOST_DRAWS):
            place = np.array(draw(random, self._settings.x, self._settings.y))
            if (length(centres - place)[:, 0] >= distances).all():
                return place
        raise InputError(
            f"{MOST_DRAWS} draws found no room for a distractor. In the task file, lower their "
            "count, size or gap, or widen their x and y."
        )


class Palette:
    def __init__(self, colours: dict[str, Colour], geoms: dict[str, Array], batch: Batch) -> None:
        """`geoms` are the ids of all that can be coloured, by name."""
        if missing := sorted(colours.keys() - geoms.keys()):
            raise unknown("thing to colour", missing[0], geoms, "Correct the task file's colours.")
        self._colours, self._geoms, model = colours, geoms, batch.model
        # A geom shows its material's colour unless it has one of its own.
        plain = (model.geom_rgba == mujoco.MjSpec().default.geom.rgba).all(axis=1)
        clad = plain & (model.geom_matid >= 0)
        self._nominal = model.geom_rgba.copy()
        self._nominal[clad] = model.mat_rgba[model.geom_matid[clad]]
        self.values = np.zeros((batch.nsim, len(colours), 4))
        """For each thing, the fields of its `Colour`."""

    def start(self, world: int, random: np.random.Generator) -> None:
        self.values[world] = [draw(random, *vars(each).values()) for each in self._colours.values()]

    def paint(self, model: mujoco.MjModel, world: int) -> None:
        for name, (*colour, blend) in zip(self._colours, self.values[world], strict=True):
            own = self._nominal[self._geoms[name]]
            own[:, :3] += blend * (colour - own[:, :3])
            model.geom_rgba[self._geoms[name]] = own


class Lighting:
    def __init__(self, settings: Light, batch: Batch) -> None:
        self._settings, self._nominal = settings, batch.model
        x, y, z = -batch.model.light(SUN).dir
        azimuth, elevation = np.degrees(np.arctan2((y, z), (x, np.hypot(x, y))))
        self._bearing = (
            azimuth if settings.azimuth is None else settings.azimuth,
            elevation if settings.elevation is None else settings.elevation,
        )
        self.values = np.zeros((batch.nsim, 5))
        """The sun's azimuth and elevation, then the factors on red, green and blue."""

    def start(self, world: int, random: np.random.Generator) -> None:
        light = self._settings
        strength, *tint = draw(random, light.strength, light.red, light.green, light.blue)
        self.values[world] = *draw(random, *self._bearing), *np.multiply(strength, tint)

    def paint(self, model: mujoco.MjModel, world: int) -> None:
        (azimuth, elevation), factors = np.radians(self.values[world, :2]), self.values[world, 2:]
        level = np.cos(elevation) * np.array([np.cos(azimuth), np.sin(azimuth)])
        model.light(SUN).dir = -np.append(level, np.sin(elevation))
        model.light_ambient = self._nominal.light_ambient * factors
        model.light_diffuse = self._nominal.light_diffuse * factors
        model.vis.headlight.ambient = self._nominal.vis.headlight.ambient * factors
        model.vis.headlight.diffuse = self._nominal.vis.headlight.diffuse * factors


class Mounting:
    def __init__(self, offsets: dict[str, Offset], batch: Batch) -> None:
        self._offsets, self._nominal = offsets, batch.model
        names = [batch.model.camera(index).name for index in range(batch.model.ncam)]
        if missing := sorted(offsets.keys() - set(names)):
            raise unknown("camera", missing[0], names, "Correct the task file's camera_offsets.")
        self.values = np.zeros((batch.nsim, len(offsets), 6))
        """For each camera, the fields of its `Offset`."""

    def start(self, world: int, random: np.random.Generator) -> None:
        self.values[world] = [draw(random, *vars(each).values()) for each in self._offsets.values()]

    def paint(self, model: mujoco.MjModel, world: int) -> None:
        for name, offset in zip(self._offsets, self.values[world], strict=True):
            nominal, camera = self._nominal.camera(name), model.camera(name)
            attitude = Rotation.from_quat(nominal.quat, scalar_first=True)
            turned = attitude * Rotation.from_rotvec(offset[3:], degrees=True)
            camera.pos = nominal.pos + attitude.apply(offset[:3])
            camera.quat = turned.as_quat(scalar_first=True)
