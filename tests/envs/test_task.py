import sys
from contextlib import closing

import numpy as np
import pytest

from imitate.core.env import Start
from imitate.core.episode import collect
from imitate.core.errors import InputError
from imitate.core.rollout import rollout
from imitate.envs.catalogue import find_task, task_names

REACH = """\
rules = "fetch"
horizon = 12
expert = "fetch-reach"

[parameters]
scene = "reach"
base_x = 0.4049
gripper_lift = 0.2
"""

PACKAGE = '''
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np

from imitate.core.actor import Reflex
from imitate.core.spec import Feature, Spec
from imitate.envs.batched import Judgement, new_batch
from imitate.envs.rendering import View
from imitate.envs.task import read_task

SCENE = """<mujoco><worldbody><body>
  <joint type="slide" axis="1 0 0"/><geom size="0.1"/>
</body></worldbody></mujoco>"""


class Bead:
    @dataclass(frozen=True)
    class Parameters:
        goal: float

    view = View((0, 0, 0), 2, 90, -20)
    spec = Spec({"x": Feature("vector", (1,), "float64")}, Feature("vector", (1,), "float32"))

    def __init__(self, parameters, size):
        self.goal = parameters.goal
        self.batch = new_batch(mujoco.MjModel.from_xml_string(SCENE), size)
        self.variables, self.readings = {}, {"x": np.zeros((size, 1))}

    def start(self, world, random):
        self.batch.qpos[world] = 0

    def advance(self, worlds, actions):
        self.batch.qvel[worlds] = actions
        self.batch.step(worlds, 50)

    def read(self, worlds):
        self.readings["x"][worlds] = self.batch.qpos[worlds]

    def judge(self, worlds):
        x = self.readings["x"][worlds, 0]
        return Judgement(x, x > self.goal)


def onward(env):
    return Reflex("expert", lambda seen: np.ones_like(seen["x"]))


TASK = read_task(Path(__file__).with_name("bead.toml"), "bead")
'''


@pytest.fixture
def task_file(tmp_path):
    def write(text, name="mine.toml"):
        (tmp_path / name).write_bytes(text.encode())
        return str(tmp_path / name)

    return write


def demonstrate(name, episodes=1):
    task = find_task(name)
    with closing(task.make(episodes)) as env:
        return list(collect(rollout(env, task.make_expert(env), map(Start, range(episodes)))))


def test_a_task_file_sets_the_horizon_the_goals_and_the_reward(task_file):
    episodes = demonstrate(task_file(REACH + 'goal_range = 0.02\nreward = "dense"\n'), 8)
    for episode in episodes:
        seen = episode.observations
        assert len(episode) == 12
        assert np.abs(seen["desired_goal"][0] - seen["achieved_goal"][0]).max() < 0.021
        distances = np.linalg.norm(seen["desired_goal"] - seen["achieved_goal"], axis=1)
        assert episode.rewards == pytest.approx(-distances[1:])


def test_tolerance_decides_success(task_file):
    assert demonstrate(task_file(REACH))[0].success
    assert not demonstrate(task_file(REACH + "tolerance = 0.0\n"))[0].success


def test_a_task_file_changes_only_what_it_gives_of_the_one_it_extends(task_file):
    task_file(REACH + 'reward = "dense"\n', "base.toml")
    (episode,) = demonstrate(task_file('extends = "base.toml"\nparameters.tolerance = 0.0'))
    assert (len(episode), episode.success) == (12, False)
    assert -0.05 < episode.rewards[-1] < 0
    assert len(demonstrate(task_file('extends = "arm-reach"\nhorizon = 3'))[0]) == 3


@pytest.mark.parametrize(
    ("extends", "message"),
    [
        ('"arm-lfit"', "extends another, but .*Did you mean arm-lift"),
        ('"mine.toml"', "extends itself"),
        ("3", "'extends' is not valid"),
    ],
)
def test_a_task_file_that_extends_nothing_usable_is_refused(extends, message, task_file):
    with pytest.raises(InputError, match=f"mine.toml.*{message}"):
        find_task(task_file(f"extends = {extends}"))


def test_a_task_file_saved_on_windows_is_read(task_file):
    assert len(demonstrate(task_file("\ufeff" + REACH.replace("\n", "\r\n"), "A.TOML"))[0]) == 12


def test_a_task_files_name_works_from_any_folder(task_file, tmp_path, monkeypatch):
    path = task_file(REACH)
    monkeypatch.chdir(tmp_path)
    assert find_task("mine.toml").name == path


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("horizon", "horizn", "unknown key 'horizn'. Did you mean 'horizon'"),
        ("base_x", "basex", "unknown key 'basex'. Did you mean 'base_x'"),
        ('"fetch"', '"fech"', "unknown rule 'fech'. Did you mean 'fetch'"),
        (
            '"fetch-reach"',
            '"fetch-reech"',
            "unknown expert 'fetch-reech'. Did you mean 'fetch-reach'",
        ),
        ("horizon = 12", "", "'horizon' is missing"),
        ("horizon = 12", "horizon = 0", "horizon is 0, but must be between 1"),
        ("horizon = 12", "horizon 12", "is not TOML.*line 2"),
        ('scene = "reach"', 'scene = "lift"', "'scene' is not valid.*pick_and_place"),
        ('scene = "reach"', 'scene = "push"', "needs object_rest"),
        ("0.4049", "nan", "base_x is nan"),
        ("0.2", "20", "gripper_lift is 20"),
        ("0.2", "0.2\ngoal_offset = inf", "goal_offset is inf"),
        ("0.2", "0.2\nobject_range = 0.05", "object_range is 0.05"),
        ('"reach"', '"push"\nobject_rest = [1, nan, 0]', "object_rest is nan"),
    ],
)
def test_a_bad_task_file_is_named_with_its_fault(old, new, message, task_file):
    with pytest.raises(InputError, match=f"mine.toml.*{message}"):
        find_task(task_file(REACH.replace(old, new))).make(1)


@pytest.mark.parametrize(
    "text",
    [
        REACH.replace("fetch-reach", "fetch-push"),
        'rules = "adroit-pen"\nhorizon = 5\nexpert = "fetch-reach"',
    ],
    ids=["no object", "no gripper"],
)
def test_an_expert_of_another_task_is_refused(text, task_file):
    with pytest.raises(InputError, match="name an expert that fits"):
        demonstrate(task_file(text))


def test_a_task_with_no_expert_says_so():
    with pytest.raises(InputError, match="adroit-pen has no scripted expert"):
        demonstrate("adroit-pen")


@pytest.mark.parametrize("value", ['"fetch"', '"fetch-reach"'])
def test_a_task_file_cannot_make_us_import_a_module(value, task_file, importable):
    importable("theirs", "Thing = None")
    with pytest.raises(InputError, match="unknown"):
        demonstrate(task_file(REACH.replace(value, '"theirs:Thing"')))
    assert "theirs" not in sys.modules


def test_another_package_adds_a_task_its_rules_and_its_expert(tmp_path, task_file, importable):
    metadata = tmp_path / "beads-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: beads\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(
        "[imitate.tasks]\nbead = beads:TASK\n"
        "[imitate.rules]\nbead = beads:Bead\n"
        "[imitate.experts]\nonward = beads:onward\n"
    )
    text = 'rules = "bead"\nhorizon = 3\nexpert = "onward"\n[parameters]\ngoal = 0.25\n'
    task_file(text, "bead.toml")
    importable("beads", PACKAGE)

    assert "bead" in task_names()
    assert "beads" not in sys.modules
    (episode,) = demonstrate("bead")
    # One metre a second, for 50 of MuJoCo's default 2 ms steps.
    assert episode.observations["x"][:, 0] == pytest.approx([0, 0.1, 0.2, 0.3])
    assert episode.success
    assert not demonstrate(task_file(text.replace("0.25", "0.35")))[0].success
