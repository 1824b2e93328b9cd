import numpy as np
import pytest

import imitate
from tests.conftest import ROOT

SAMPLES = ROOT / "datasets/samples"


@pytest.mark.parametrize("version", [1, 2])
def test_the_sample_of_each_format_still_does_its_task(version):
    result = imitate.evaluate(SAMPLES / f"v{version}.safetensors", episodes=20)
    assert (result.task, result.success_rate) == ("fetch-reach", 1)


def test_a_version_1_policy_with_history_acts_as_it_did_in_the_release_that_wrote_it():
    policy = imitate.load_policy(SAMPLES / "v1-history.safetensors")
    actions = [policy.act(np.array([np.sin(2 * step), np.cos(3 * step)])) for step in range(6)]
    then = [
        [-0.959113, 1, 0.093884],
        [-0.460544, 1, 0.016915],
        [0.341183, 1, -0.056906],
        [-0.784489, -1, 0.888177],
        [1.802310, 1, -0.951927],
        [-0.711382, -1, -0.198846],
    ]
    np.testing.assert_allclose(actions, then, atol=1e-5)
