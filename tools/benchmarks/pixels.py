"""Policies that see: their success, and the time that one action takes.

The policies are kept in runs/benchmarks/.
"""

import time
from contextlib import closing

import numpy as np

import imitate
from imitate.core.env import Start
from imitate.envs.cameras import rig_for
from imitate.envs.catalogue import find_task
from tools.benchmarks.harness import Figures, command
from tools.benchmarks.pusht import EPISODES, PUSHT, our_point, trained

SEEING = "img,state[0:2]"
PUSHT_MINUTES = 30
LIFT_UPDATES = 2700
"""About five minutes of one core."""
DEMONSTRATIONS = 100
TIMED_CHUNKS = 200


def pusht() -> Figures:
    point = our_point("pusht-images", SEEING, PUSHT_MINUTES)
    yield f"PushT from {SEEING}: score after {PUSHT_MINUTES} min", str(point)


def lift() -> Figures:
    command("record", "arm-lift", "demos", "--by", "expert", "--episodes", DEMONSTRATIONS)
    training = trained("arm-lift", "demos", "--updates", LIFT_UPDATES)
    found = command("eval", training["policy"], "--episodes", EPISODES)[0]
    low, high = found["interval"]
    yield "arm-lift: observations chosen", training["settings"]["obs"]
    yield (
        "arm-lift: success",
        f"{found['success_rate']:.1%} ({low:.1%} to {high:.1%}, {training['updates']:,} updates)",
    )


def latency() -> Figures:
    for name, obs in {"state": "state", "images": SEEING}.items():
        training = trained(f"timed-{name}", PUSHT, "--obs", obs, "--updates", 3)
        seconds = _seconds_to_act(training["policy"], training["settings"]["execute"])
        median, slow = 1000 * np.percentile(seconds[:, 0], [50, 99])
        yield f"from {name}: `act` that computes a chunk, ms", f"{median:.3f} (99%: {slow:.3f})"
        yield f"from {name}: mean of every `act`, ms", f"{1000 * seconds.mean():.3f}"


def _seconds_to_act(path: str, execute: int) -> np.ndarray:
    """Each call in one long episode of PushT, as (chunks, execute)."""
    policy, world = imitate.load_policy(path), np.array([0])
    seconds = np.zeros(TIMED_CHUNKS * execute)
    with closing(find_task("pusht").make(1)) as plain:
        env = rig_for(plain, policy.spec).filming()
        now = env.reset(world, [Start(0)])
        for step in range(len(seconds)):
            observation = {name: now.observations[name][0] for name in policy.spec.observations}
            began = time.perf_counter()
            action = policy.act(observation)
            seconds[step] = time.perf_counter() - began
            now = env.step(world, action[None]).after
    return seconds.reshape(-1, execute)


PARTS = (pusht, lift, latency)
