"""Masses, frictions, dampings and gains that differ between the worlds of a batch."""

from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from imitate.core.errors import unknown
from imitate.core.spec import Array
from imitate.envs.drawn import draw, stream
from imitate.envs.dynamics import Dynamics

TABLES = ("mass", "friction", "damping", "joint_friction", "gains")


@dataclass(frozen=True)
class Parts:
    """What a task file's names stand for, as lists of the model's ids."""

    bodies: dict[str, list[int]]
    joints: dict[str, list[int]]
    servos: list[int]


def parts_of(model: mujoco.MjModel, prefix: str = "") -> Parts:
    """All that the model names with `prefix`, by the rest of the name, and all its servos."""

    def named(elements: list[Any]) -> dict[str, list[int]]:
        own = [each for each in elements if each.name.startswith(prefix) and each.name != prefix]
        return {each.name.removeprefix(prefix): [each.id] for each in own}

    bodies, joints = map(model.body, range(1, model.nbody)), map(model.joint, range(model.njnt))
    servos = np.flatnonzero(model.actuator_biasprm[:, 1]).tolist()
    return Parts(named([*bodies]), named([*joints]), servos)


@dataclass(frozen=True)
class Quantity:
    """One number of a task file, and the numbers of the model that are proportional to it."""

    nominal: float
    """As the model has it."""
    entries: list[tuple[str, Any, Array | float]]
    """Each a model field, an index into it, and what stands there when the quantity is 1."""


def quantities(model: mujoco.MjModel, parts: Parts) -> dict[str, Quantity]:
    """All that can be varied, by dotted path."""
    found = {}
    for name, bodies in parts.bodies.items():
        if model.body_treeid[bodies].min() >= 0 and (mass := model.body_mass[bodies].sum()):
            entries = _scaled(model, mass, body_mass=bodies, body_inertia=bodies)
            found[f"mass.{name}"] = Quantity(float(mass), entries)
        solid = (model.geom_contype | model.geom_conaffinity) > 0
        if len(geoms := np.flatnonzero(np.isin(model.geom_bodyid, bodies) & solid)):
            found[f"friction.{name}"] = _shared(model, "geom_friction", (geoms, 0))
    for name, joints in parts.joints.items():
        dofs = np.flatnonzero(np.isin(model.dof_jntid, joints))
        found[f"damping.{name}"] = _shared(model, "dof_damping", dofs)
        found[f"joint_friction.{name}"] = _shared(model, "dof_frictionloss", dofs)
    if servos := parts.servos:
        stiffness = _scaled(model, 1, actuator_gainprm=(servos, 0), actuator_biasprm=(servos, 1))
        found["gains.stiffness"] = Quantity(1.0, stiffness)
        if model.actuator_biasprm[servos, 2].any():
            found["gains.damping"] = Quantity(1.0, _scaled(model, 1, actuator_biasprm=(servos, 2)))
    return found


class Physics:
    def __init__(self, settings: Dynamics, offered: dict[str, Quantity], batch: Batch) -> None:
        self._settings, self._batch = settings.paths(*TABLES), batch
        for path in sorted(self._settings.keys() - offered.keys()):
            table = path.partition(".")[0]
            akin = [each for each in offered if each.startswith(f"{table}.")]
            raise unknown("parameter", path, akin or offered, "Correct the task file.")
        # The narrower come last, so that one joint's setting holds over the whole arm's.
        self._quantities = {path: each for path, each in offered.items() if path in self._settings}
        self.values = {path: np.zeros(batch.nsim) for path in self._quantities}
        if settings.friction:
            self._give_precedence([offered[path] for path in settings.paths("friction")])

    def start(self, world: int, seed: int) -> None:
        for path, values in self.values.items():
            (values[world],) = draw(stream(seed, path), self._settings[path])

    def apply(self, worlds: Array) -> None:
        """Write `values`, whether drawn or restored, into these worlds' models."""
        for path, quantity in self._quantities.items():
            for field, index, unit in quantity.entries:
                expanded = self._batch.expand(field)
                for world in worlds:
                    expanded[world][index] = unit * self.values[path][world]
        if any(path.startswith("mass.") for path in self.values):
            self._batch.set_const(worlds)

    def _give_precedence(self, surfaces: list[Quantity]) -> None:
        """Between equals MuJoCo takes the larger friction, so a low one would have no effect."""
        priorities = 2 * self._batch.model.geom_priority
        for surface in surfaces:
            ((_, (geoms, _), _),) = surface.entries
            priorities[geoms] = np.maximum(priorities[geoms], 1)
        self._batch.expand("geom_priority")[:] = priorities


def _scaled(
    model: mujoco.MjModel, nominal: float, **indices: Any
) -> list[tuple[str, Any, Array | float]]:
    return [(field, at, getattr(model, field)[at] / nominal) for field, at in indices.items()]


def _shared(model: mujoco.MjModel, field: str, index: Any) -> Quantity:
    return Quantity(float(getattr(model, field)[index].mean()), [(field, index, 1.0)])
