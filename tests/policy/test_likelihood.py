import numpy as np
import pytest
import torch
from scipy import stats

from imitate.core.errors import InputError
from imitate.policy.architecture import Architecture
from imitate.policy.head import HEADS

WIDTH = 5


def head_for(name, classes, chunk=1):
    torch.manual_seed(0)
    head = HEADS.load(name)(Architecture((), (), 1, chunk, 1, WIDTH, 1, name, 3, classes))
    return head.requires_grad_(False)


def density(head, features, codes):
    codes = torch.as_tensor(np.array(codes), dtype=torch.float32).reshape(len(codes), 1, -1)
    return head.log_prob(features.expand(len(codes), -1), codes).exp()[:, 0].numpy()


@pytest.mark.parametrize(("name", "family"), [("gaussian", stats.norm), ("laplace", stats.laplace)])
def test_density_is_that_of_the_named_family(name, family):
    head, features = head_for(name, ((),)), torch.randn(1, WIDTH)
    centre = head.mode(features).item()
    scale = family.pdf(0) / density(head, features, [centre])[0]
    points = centre + scale * np.linspace(-3, 3, 13)
    expected = family.pdf(points, centre, scale)
    np.testing.assert_allclose(density(head, features, points), expected, rtol=1e-4)


@pytest.mark.parametrize("name", ["gaussian", "laplace", "mixture"])
def test_mixed_action_density_sums_to_one_and_samples_follow_it(name):
    head, features = head_for(name, ((), (-1.0, 0.0, 1.0))), torch.randn(1, WIDTH)
    grid = np.linspace(-6, 6, 6001)
    by_class = [density(head, features, [(x, k) for x in grid]) * 0.002 for k in range(3)]
    assert np.sum(by_class) == pytest.approx(1, abs=1e-3)

    codes = head.sample(features.expand(4000, -1), torch.rand(4000, head.noise_size))[:, 0].numpy()
    cumulative = np.sum(by_class, axis=0).cumsum()
    assert stats.kstest(codes[:, 0], lambda x: np.interp(x, grid, cumulative)).pvalue > 0.001
    shares = np.bincount(codes[:, 1].astype(int), minlength=3) / len(codes)
    np.testing.assert_allclose(shares, np.sum(by_class, axis=1), atol=0.03)


def test_components_with_unequal_numbers_of_classes_never_choose_a_missing_one():
    head, features = head_for("softmax", ((0.0, 1.0), (0.0, 1.0, 2.0, 3.0))), torch.randn(1, WIDTH)
    every = [(a, b) for a in range(2) for b in range(4)]
    assert density(head, features, every).sum() == pytest.approx(1)
    codes = head.sample(features.expand(500, -1), torch.rand(500, head.noise_size))
    assert set(map(tuple, codes[:, 0].tolist())) == set(every)
    assert (
        tuple(head.mode(features)[0, 0].tolist()) == every[density(head, features, every).argmax()]
    )


def test_loss_is_the_mean_negative_log_likelihood():
    head = head_for("mixture", ((), ()), chunk=3)
    features, codes = torch.randn(7, WIDTH), torch.randn(7, 3, 2)
    assert head.log_prob(features, codes).shape == (7, 3)
    assert head.loss(features, codes) == pytest.approx(-head.log_prob(features, codes).mean())


def test_softmax_refuses_a_continuous_action():
    with pytest.raises(InputError, match="component 1 is continuous. Use --head"):
        head_for("softmax", ((0.0, 1.0), ()))
