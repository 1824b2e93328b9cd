"""In real time and over a socket, as the robot sees it. The benchmark `safety` has the timing."""

import pytest

from tools.benchmarks import faults


def assert_stays_held(seen):
    assert seen.speed_before > 2 * faults.STILL
    assert seen.speed_after < faults.STILL
    assert seen.late_commands == 0


@pytest.mark.parametrize("name", faults.FAULTS)
def test_a_fault_holds_the_arm_and_keeps_the_grip(name, tmp_path):
    seen = faults.witness(faults.FAULTS[name], tmp_path)
    assert faults.FAULTS[name].reason in seen.reason
    assert_stays_held(seen)
    assert seen.opening < 0.1
    assert seen.hold_ms is not None or "link" in name or "joints" in name


@pytest.mark.parametrize("arm", [{}, faults.TWIST], ids=["poses", "twists"])
def test_a_killed_process_leaves_a_still_arm(arm, tmp_path):
    assert_stays_held(faults.witness_kill(arm, tmp_path))


def test_a_misaligned_peg_stops_the_run_and_is_relieved(tmp_path):
    """test_robot.py bounds the peak, on a clock that a busy machine cannot slow."""
    seen, peak, last = faults.witness_peg(tmp_path)
    assert "the limit 'force'" in seen.reason
    assert_stays_held(seen)
    assert last < peak / 2
