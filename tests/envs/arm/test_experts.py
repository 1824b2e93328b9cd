import numpy as np
import pytest

from imitate.core.errors import InputError
from imitate.envs.catalogue import find_task

TASKS = ["arm-reach", "arm-lift", "arm-stack", "arm-insert", "arm-drawer", "arm-place"]


@pytest.mark.parametrize("name", [*TASKS, "arm-push", "arm-lift-varied"])
def test_the_expert_succeeds_from_starts_that_are_no_success(name, demonstrations):
    for episode in demonstrations(name):
        assert episode.success
        assert episode.rewards[0] == 0


@pytest.mark.parametrize("name", TASKS)
def test_the_expert_recovers_after_someone_else_has_flailed(name, drive):
    arm = drive(name, 12)
    expert, random = find_task(name).make_expert(arm.env), np.random.default_rng(0)
    arm.follow(expert, 26)
    for actions in random.uniform(-1, 1, (3, 12, 7)).repeat(4, axis=0):
        arm.step(actions)
    assert arm.success.mean() <= 0.5
    arm.follow(expert, 80)
    # Flailing can knock a cube out of reach.
    assert arm.success.sum() >= 11


def test_the_expert_acts_in_joint_targets_too(drive, variant):
    path = variant("arm-insert", 'control = "joints"')
    arm = drive(path, 8)
    arm.follow(find_task(path).make_expert(arm.env), 50)
    assert arm.env.spec.groups[0].space == "joints"
    assert arm.success.all()


def test_an_expert_of_another_task_is_refused(make):
    with pytest.raises(InputError, match="'base'.*name an expert that fits"):
        find_task("arm-stack").make_expert(make("arm-lift"))
