import sys
from pathlib import Path

import numpy as np
import pytest

from imitate.core.env import Start
from imitate.core.errors import InputError
from imitate.envs.batched import BatchedEnv
from imitate.envs.catalogue import find_named_task, find_task, task_names
from imitate.envs.gym_adapter import GymEnv

SOURCE = Path("demos.hdf5")
ONE = np.array([0])
REGISTERS = """
import gymnasium
gymnasium.registry.setdefault("Theirs-v0", gymnasium.spec("CartPole-v1"))
"""


def test_built_in_tasks_state_their_rule_and_fetch_tasks_have_experts():
    fetch = ["fetch-pick-place", "fetch-push", "fetch-reach", "fetch-slide"]
    adroit = ["adroit-door", "adroit-hammer", "adroit-pen", "adroit-relocate"]
    assert set(fetch + adroit) <= set(task_names())
    assert [name for name in fetch + adroit if find_task(name).expert] == fetch
    assert all("last step" in find_task(name).success for name in fetch + adroit)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("fetch-pickplace", "Did you mean 'fetch-pick-place'"),
        ("Adroit_Door", "Did you mean 'adroit-door'"),
        ("CartPole-v1", "write gym:CartPole-v1"),
        ("gym:cartpol-v1", "Did you mean 'CartPole-v1'"),
        ("gym:FetchPushSparse-v4", "Did you mean 'FetchPush"),
        ("gym:", "unknown Gymnasium environment ''"),
        ("gym:json:CartPol-v1", "Did you mean 'CartPole-v1'"),
        ("gym:no_such_module:Any-v0", "cannot import no_such_module.*PYTHONPATH"),
        ("gym::CartPole-v1", "not a module's name"),
        ("gym:.relative:CartPole-v1", "not a module's name"),
        ("gym:a:b:CartPole-v1", "not a module's name"),
    ],
)
def test_unknown_task_says_what_to_write(name, message):
    with pytest.raises(InputError, match=message):
        find_task(name)


def test_missing_task_file_suggests_its_neighbour(tmp_path):
    (tmp_path / "wide.toml").touch()
    with pytest.raises(InputError, match=r"does not exist. Did you mean .*wide.toml"):
        find_task(str(tmp_path / "wied.toml"))


def test_upstreams_fetch_id_reaches_our_task(make):
    assert find_task("gym:FetchPickAndPlace-v4").name == "fetch-pick-place"
    assert isinstance(make("gym:FetchPickAndPlace-v4"), BatchedEnv)


def test_upstreams_dense_adroit_id_keeps_upstreams_reward(make):
    assert isinstance(make("gym:AdroitHandRelocate-v1"), GymEnv)


@pytest.mark.parametrize(
    ("named", "ours"),
    [
        ("FetchPickAndPlace-v1", "fetch-pick-place"),
        ("FetchReach", "fetch-reach"),
        ("gym:FetchSlide-v2", "fetch-slide"),
        ("FetchPushDense-v1", "gym:FetchPushDense-v4"),
        ("AdroitHandDoor-v1", "adroit-door"),
        ("AdroitHandPenSparse-v0", "gym:AdroitHandPenSparse-v1"),
        ("CartPole-v1", "gym:CartPole-v1"),
        ("fetch-push", "fetch-push"),
    ],
)
def test_a_dataset_may_name_any_version_and_the_name_leads_back(named, ours):
    assert find_named_task(named, SOURCE).name == ours
    assert find_task(ours).name == ours


@pytest.mark.parametrize(
    ("named", "reward"), [("FetchReach-v1", -1.0), ("AdroitHandPenSparse-v1", -0.1)]
)
def test_a_named_task_keeps_its_sparse_reward(named, reward):
    env = find_named_task(named, SOURCE).make(1)
    env.reset(ONE, [Start(0)])
    assert env.step(ONE, np.zeros((1, *env.spec.action.shape))).rewards.tolist() == [reward]


def test_a_dataset_that_names_an_unknown_task_asks_for_one():
    with pytest.raises(InputError, match=r"demos.hdf5 names its task, but: .*'Lift'.*--task"):
        find_named_task("Lift", SOURCE)


@pytest.mark.parametrize("named", ["gym:theirs:Theirs-v0", "theirs:Theirs-v0", "gym:theirs:a.toml"])
def test_a_dataset_cannot_make_us_import_a_module(named, importable):
    importable("theirs", REGISTERS)
    with pytest.raises(InputError, match="imports a module"):
        find_named_task(named, SOURCE).make(1)
    assert "theirs" not in sys.modules


def test_the_user_can_name_a_module(importable, make):
    importable("theirs", REGISTERS)
    assert make("gym:theirs:Theirs-v0").spec.observations["observation"].shape == (4,)
