import pytest


@pytest.fixture
def lift_with(tmp_path):
    def write(parameters):
        path = tmp_path / "mine.toml"
        path.write_text(f'extends = "arm-lift"\n[parameters]\n{parameters}')
        return str(path)

    return write
