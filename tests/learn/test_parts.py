import pytest

import imitate
from tests.demos import demos_of, steer


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoder": "resnet"}, "Did you mean 'resnet18'"),
        ({"encoder": "resnet18", "weights": "missing"}, "there is no folder missing"),
        ({"weights": "missing"}, "'small' is not pretrained"),
        ({"head": "flo"}, "Did you mean 'flow'"),
        ({"device": "gpu"}, "no device 'gpu'"),
    ],
)
def test_a_typo_is_refused_before_the_data_is_read(learn, tmp_path, monkeypatch, settings, message):
    monkeypatch.setattr("imitate.commands.course.gather", lambda *_: pytest.fail("it was read"))
    with pytest.raises(imitate.InputError, match=message):
        learn(demos_of(tmp_path / "d.hdf5", steer, episodes=2), **settings)
