import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.conftest import ROOT, lack_system_package


@pytest.fixture
def ros2(tmp_path):
    """Runs Python with real ROS 2, in the test's folder and cut off from any robot.

    Returns what it printed. Nodes that should hear each other must all be started by one run.
    """
    if not (ROOT / ".venv-ros" / "installed").exists():
        lack_system_package("ROS 2 is not installed: `make ros` does that, on Linux")

    def run(*arguments, seconds=180):
        out, err = (Path(tmp_path, name) for name in ("ros2.out", "ros2.err"))
        with out.open("w") as stdout, err.open("w") as stderr:
            process = subprocess.Popen(
                [ROOT / "tools/ros/run", "python", *map(str, arguments)],
                cwd=tmp_path,
                env=os.environ | {"PYTHONPATH": str(ROOT)},
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(seconds)
            assert process.returncode == 0, err.read_text()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        return out.read_text()

    return run
