"""How soon the simulated robot is told to hold after each fault, and how hard a peg presses."""

from pathlib import Path

from imitate.robot.profile import find_profile
from tools.benchmarks import faults
from tools.benchmarks.harness import Figures


def holds() -> Figures:
    for name, fault in faults.FAULTS.items():
        seen = faults.witness(fault, Path.cwd())
        if fault.reason not in (seen.reason or ""):
            raise RuntimeError(f"'{name}' stopped for another reason: {seen.reason}")
        yield name, _timing(seen)
    for name, arm in (("SIGKILL", {}), ("SIGKILL, twists with a time-out of 0.2 s", faults.TWIST)):
        yield name, f"still after {faults.witness_kill(arm, Path.cwd()).still_ms:.0f} ms"


def peg() -> Figures:
    for speed in (0.01, 0.02, 0.05):
        seen, peak, last = faults.witness_peg(Path.cwd(), speed)
        forces = f"peak {peak:.1f} N of a limit of {faults.PEG_FORCE:g} N, then {last:.1f} N"
        yield f"peg 3 mm off, at {speed * 100:g} cm/s", f"{forces}; {_timing(seen)}"
    limit = find_profile("sim-arm").arms["arm"].limits.force
    for delay in (0, 0.02):
        reason, speed, peak = faults.witness_misled_expert(Path.cwd(), delay)
        ending = f"stopped: {reason}" if reason else "not stopped"
        yield (
            f"peg 3 mm off, by the expert on sim-arm as shipped, {delay * 1000:g} ms of delay",
            f"meets the rim at {speed * 100:.0f} cm/s; "
            f"peak {peak:.1f} N of a limit of {limit:g} N; {ending}",
        )


def _timing(seen: faults.Witnessed) -> str:
    hold = "no command" if seen.hold_ms is None else f"last command after {seen.hold_ms:.0f} ms"
    return f"{hold}, still after {seen.still_ms:.0f} ms"


PARTS = (holds, peg)
