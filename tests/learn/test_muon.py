import pytest
import torch

from imitate.learn.muon import RATE_SCALE, Muon


@pytest.mark.parametrize("shape", [(3, 16, 16), (8, 4, 3, 3), (12, 20)])
def test_a_step_is_the_gradient_with_its_singular_values_levelled(shape):
    generator = torch.Generator().manual_seed(0)
    gradient = 1e-3 * torch.randn(shape, generator=generator)
    if len(shape) == 3:
        gradient += 5e-3 * torch.eye(16)  # A random square matrix is all but singular.
    weight = torch.zeros(shape)
    Muon([weight], weight_decay=0).descend([gradient], torch.tensor(1 / RATE_SCALE))

    def matrices(tensor):
        return tensor if len(shape) == 3 else tensor.flatten(1)[None]

    left, _, right = torch.linalg.svd(matrices(gradient), full_matrices=False)
    assert torch.linalg.matrix_norm(matrices(weight) + left @ right, 2).max() < 0.1
