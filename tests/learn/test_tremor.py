import pytest
import torch

from imitate.core.spec import Feature, Spec
from imitate.learn.augmentation import tremor
from imitate.policy.architecture import Architecture
from imitate.policy.inputs import Input
from imitate.policy.normaliser import Normaliser


def test_readings_finer_than_a_real_sensor_are_drowned_and_the_rest_are_not():
    seen = {
        "force": Feature("vector", (2,), "float32", units=("N", "N")),
        "unknown": Feature("vector", (1,), "float32"),
    }
    spec = Spec(seen, Feature("vector", (1,), "float32"))
    inputs = Input("force", 0, 2), Input("unknown", 0, 1)
    normaliser = Normaliser(spec, Architecture(inputs, (), 1, 1, 1, 8, 1, "flow", 1, ((),)))
    draws = torch.randn(4000, 3, generator=torch.Generator().manual_seed(1))
    observations = {"force": draws[:, :2] * torch.tensor([0.25, 50]), "unknown": draws[:, 2:] / 1e3}
    normaliser.fit(observations, torch.arange(4000))
    found = tremor(normaliser, spec, observations).tolist()
    assert found == pytest.approx([0.5 / 0.25, 0.5 / 50, 0], rel=0.1)
