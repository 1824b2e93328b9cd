import pytest

import imitate


@pytest.fixture
def learn(tmp_path):
    def run(demos, **settings):
        out = tmp_path / "p.safetensors"
        result = imitate.train(demos, out=out, overwrite=True, **{"updates": 300} | settings)
        return imitate.load_policy(out), result

    return run
