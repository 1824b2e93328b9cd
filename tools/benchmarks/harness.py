"""What the benchmarks share: where things are, and how to run and time programs."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT.parent / "shared" / "data"
FETCH = DATA / "robomimic" / "fetch-pick-place.hdf5"
PEERS = ROOT / "tools" / "peers"
PEER_PYTHON = ROOT / ".venv-peers" / "bin" / "python"
IMITATE = Path(sys.executable).with_name("imitate")

Figures = Iterator[tuple[str, str]]
"""Names, each with its figure."""


def run(*words: object, **environment: str) -> str:
    arguments = [str(word) for word in words]
    done = subprocess.run(arguments, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        raise RuntimeError(f"{' '.join(arguments)} failed:\n{done.stderr[-3000:]}")
    return done.stdout


def run_peer(script: str, *arguments: object) -> str:
    """The last line that a script in tools/peers prints, in the peers' own environment."""
    return run(PEER_PYTHON, PEERS / script, *arguments).rstrip().rpartition("\n")[2]


def timed(*words: object, **environment: str) -> tuple[str, float]:
    began = time.perf_counter()
    return run(*words, **environment), time.perf_counter() - began


def command(*words: object, **environment: str) -> tuple[dict[str, Any], float]:
    """The result of one of our commands, and its seconds from launch to exit."""
    output, seconds = timed(IMITATE, *words, "--json", **environment)
    return json.loads(output), seconds


def mean_of(values: list[float], style: str) -> str:
    return f"{statistics.mean(values):{style}} ({', '.join(format(v, style) for v in values)})"


def compared(ours: float, theirs: float) -> str:
    return f"{theirs:,.0f} (we are {ours / theirs:.1f}× as fast)"
