import sys

import pytest

from imitate.core.errors import UnavailableError
from imitate.envs import opengl

STEP_THEN_DRAW = """
import sys
import numpy as np
from imitate.core.env import Start
from imitate.core.errors import InputError
from imitate.envs.catalogue import find_task

for name in sys.argv[1:]:
    try:
        env = find_task(name).make(1)
        env.reset(np.array([0]), [Start(0)])
        print("simulated")
        print(env.render(0).shape)
    except InputError as error:
        print(error)
"""


@pytest.fixture
def drivers(monkeypatch, tmp_path):
    """Gives `backend` a MuJoCo to try in which every back end but the given ones crashes."""

    def install(*working):
        (tmp_path / "mujoco.py").write_text(
            f"import os\nos._exit(0 if os.environ['MUJOCO_GL'] in {working} else 134)"
        )
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        monkeypatch.delenv("MUJOCO_GL", raising=False)
        monkeypatch.setattr(sys, "platform", "linux")
        return opengl.backend.__wrapped__

    return install


def test_a_crashing_driver_is_passed_over(drivers):
    assert drivers("osmesa", "glfw")() == "osmesa"


def test_the_users_choice_is_kept(drivers, monkeypatch):
    backend = drivers("egl", "glfw")
    monkeypatch.setenv("MUJOCO_GL", "GLFW")
    assert backend() == "glfw"


def test_no_opengl_comes_with_a_cure(drivers):
    with pytest.raises(UnavailableError, match=r"tried egl, osmesa, glfw.*apt-get install libegl1"):
        drivers()()


def test_simulation_needs_no_opengl(python):
    process = python("-c", STEP_THEN_DRAW, "fetch-reach", MUJOCO_GL="disable")
    assert process.stdout.startswith(
        "simulated\nOpenGL does not work with MUJOCO_GL=disable. Unset"
    )


def test_a_misspelt_back_end_is_explained(python):
    tasks = ["fetch-reach", "gym:Hopper-v5", "gym:FrankaKitchen-v1", "gym:mujoco:Any-v0"]
    process = python("-c", STEP_THEN_DRAW, *tasks, MUJOCO_GL="elg")
    assert process.stdout.count("MUJOCO_GL: elg. Unset it") == len(tasks), process.stderr


@pytest.mark.parametrize(
    ("task", "shape"), [("fetch-reach", (360, 480, 3)), ("gym:Pendulum-v1", (500, 500, 3))]
)
def test_drawing_prints_nothing_even_if_the_env_is_left_open(opengl, python, task, shape):
    process = python("-c", STEP_THEN_DRAW, task)
    assert (process.stdout, process.stderr) == (f"simulated\n{shape}\n", "")
