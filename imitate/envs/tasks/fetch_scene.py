"""gymnasium-robotics' Fetch scenes, made cheaper to step without changing what happens in them."""

import mujoco
import numpy as np

from imitate.envs.robotics import asset

# These links are bolted together or all but immobile, so they can meet only the arm and objects.
CHASSIS = (
    "base", "estop", "laser", "torso_fixed", "torso_lift", "head_pan", "head_tilt", "shoulder_pan",
)  # fmt: skip
MOVING, STILL = 0b01, 0b10


def load_scene(name: str, exact: bool) -> mujoco.MjModel:
    """The savings move results by about 1e-8, until a block tumbles. `exact` goes without them."""
    scene = mujoco.MjSpec.from_file(str(asset(f"fetch/{name}.xml")))
    for guide_line in list(scene.body("robot0:mocap").geoms):
        scene.delete(guide_line)
    _add_cameras(scene, long_table=name == "slide")
    if not exact:
        _stand_on_one_contact(scene)
        _skip_impossible_contacts(scene)
        scene.compiler.fusestatic = True
        # With one arm and one object, finding constraint islands costs more than it saves.
        scene.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND
    model = scene.compile()
    # Weld the hand onto the mocap body, rather than at their distance in the file.
    model.eq_data[0, :7] = (0, 0, 0, 0, 0, 0, 1)
    return model


def _add_cameras(scene: mujoco.MjSpec, *, long_table: bool) -> None:
    """`front` faces the robot across the table. `wrist` looks down past the fingers."""
    position = (2.25, 0.75, 1.15) if long_table else (1.95, 0.75, 0.98)
    scene.worldbody.add_camera(name="front", pos=position, xyaxes=(0, 1, 0, -0.65, 0, 1), fovy=55)
    scene.body("robot0:gripper_link").add_camera(
        name="wrist", pos=(-0.055, 0, 0.085), xyaxes=(0, -1, 0, 0.4, 0, 1), fovy=100
    )


def _skip_impossible_contacts(scene: mujoco.MjSpec) -> None:
    chassis = {f"robot0:{link}_link" for link in CHASSIS}
    for geom in scene.geoms:
        if geom.parent.name in chassis:
            geom.contype, geom.conaffinity = STILL, 0
        elif geom.contype and geom.parent.name not in ("world", "table0"):
            geom.contype, geom.conaffinity = MOVING, MOVING | STILL


def _stand_on_one_contact(scene: mujoco.MjSpec) -> None:
    """Replace the base's n contacts with the floor by one that is n times as hard.

    They cannot simply go, since they bear the torso's weight in the solver. But the base never
    turns or lifts, so they are n copies of one constraint. A constraint's softness is
    (1 − d) / d for the impedance d; see "Solver parameters" in MuJoCo's manual.
    """
    model = scene.compile()
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    pair = (model.geom("floor0").id, model.geom("robot0:base_link").id)
    contacts = [contact for contact in data.contact if tuple(contact.geom) == pair]
    stiffness, damping, impedance, _ = data.efc_KBIP[contacts[0].efc_address]
    harder = 1 / (1 + (1 - impedance) / impedance / len(contacts))

    radius = 0.01
    scene.body("robot0:base_link").add_geom(
        name="foot",
        size=(radius, 0, 0),
        pos=(0, 0, radius + np.mean([contact.dist for contact in contacts])),
        type=mujoco.mjtGeom.mjGEOM_SPHERE,
        contype=0,
        conaffinity=0,
    )
    scene.add_pair(
        geomname1="floor0",
        geomname2="foot",
        friction=contacts[0].friction,
        margin=contacts[0].includemargin,
        solimp=(harder, harder, *contacts[0].solimp[2:]),
        solref=(-stiffness * impedance * harder, -damping * harder),
    )
