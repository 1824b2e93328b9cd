"""Steps a second against Stable-Baselines3, at equal networks, batch size and updates per step."""

import json
import time
from contextlib import closing
from dataclasses import asdict
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

import imitate
from imitate.commands.finetune_material import find_trainee, read_material
from imitate.core import seeds
from imitate.finetuning.arena import Arena
from imitate.finetuning.groundwork import lay
from imitate.finetuning.methods import choose_method
from imitate.finetuning.rounds import rounds
from imitate.policy.chunk_actor import ChunkActor
from imitate.policy.file import read_policy
from imitate.policy.stored import restore_network
from tools.benchmarks.harness import DATA, FETCH, PEER_PYTHON, PEERS, ROOT, compared, run

SECONDS, WORLDS, POINTS = 40, 64, 8
CPU = torch.device("cpu")


def practise(name, policy, demos, mask):
    """Our settings, our steps a second, and each episode's (seconds, success)."""
    trainee, network = find_trainee(policy, None), restore_network(*read_policy(Path(policy)))
    episodes = read_material(trainee, [demos], mask, None).episodes
    starts, began = seeds.starts(seeds.Purpose.PRACTICE, 0), time.perf_counter()
    with closing(trainee.task.make(WORLDS)) as env:
        method = choose_method(
            name, env.spec.action, dense=True, learning_rate=None, episodes=WORLDS
        )
        arena = Arena(env, network.spec, partial(ChunkActor, network, sample=False, batched=True))
        first = islice(starts, method.settings.episodes)
        groundwork = lay(arena, method.shaped(trainee.architecture()), episodes, first)
        learner = method.learner(groundwork, 0, CPU)
        steps, outcomes, ready = 0, [], time.perf_counter()
        for latest in rounds(arena, learner, starts, CPU):
            played, now = latest.experience, time.perf_counter()
            steps += len(played.steps)
            outcomes += [(now - began, success) for success in played.success[played.firsts]]
            if now - ready > SECONDS:
                latest.learning.result()
                break
        return method.settings, steps / (time.perf_counter() - ready), outcomes


def draw(title, sides, picture):
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "seconds", "title": title, "ylim": (-3, 103)})
    axes.set_ylabel("success in practice,\nwith exploration noise (%)")
    for label, outcomes in sides.items():
        parts = np.array_split(np.array(outcomes, float), min(POINTS, len(outcomes)))
        seconds, rates = np.transpose([part.mean(axis=0) for part in parts])
        axes.plot(seconds, 100 * rates, "o-", label=label)
    axes.set_xlim(left=0)
    figure.legend(loc="outside lower center", frameon=False)
    figure.savefig(ROOT / "docs" / "images" / picture)


def race(task, name, theirs, demos, mask=None):
    began = time.perf_counter()
    policy = imitate.train(demos, out="clone", mask=mask).policy
    cloning = time.perf_counter() - began
    settings, speed, outcomes = practise(name, policy, demos, mask)
    arguments = theirs, SECONDS, json.dumps(asdict(settings))
    output = run(PEER_PYTHON, "-O", PEERS / "sb3_learning.py", *arguments)
    peer = json.loads(output.splitlines()[-1])
    yield f"{task}, {name}, steps a second", f"{speed:,.0f}"
    rival = f"Stable-Baselines3's {theirs.upper()}"
    yield f"{rival} ({peer['set_up']})", compared(speed, peer["steps_a_second"])
    ours = [(cloning + seconds, success) for seconds, success in outcomes]
    sides = {
        "Imitate, from demonstrations (the time includes cloning them)": ours,
        f"{rival}, from scratch: it is given no demonstrations": peer["episodes"],
    }
    draw(task, sides, f"finetuning-{name}.png")


def on_policy():
    """Also draws docs/images/finetuning-ppo.png."""
    yield from race("adroit-door", "ppo", "ppo", DATA / "minari" / "door-human")


def off_policy():
    """Also draws docs/images/finetuning-off-policy.png. The peer has hindsight replay too."""
    yield from race("fetch-pick-place", "off-policy", "td3", FETCH, "first_10")


PARTS = (on_policy, off_policy)
