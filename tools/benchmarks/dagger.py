"""DAgger from five demonstrations, against plain cloning with as many labelled steps."""

import os
from pathlib import Path

import numpy as np

import imitate

TASK, HORIZON, FIRST = "fetch-pick-place", 50, 5
SEEDS, ROUNDS, EPISODES, TRIALS = (0, 1, 2), 3, 5, 200


def curves(seed):
    """(labelled steps, success rate) after each round, for each way of getting labels."""
    found = {"cloning": []}
    for number in range(ROUNDS + 1):
        imitate.record(TASK, f"all-{seed}", episodes=EPISODES if number else FIRST, seed=seed)
        trained = imitate.train(f"all-{seed}", out=f"{seed}-{number}", seed=seed, held_out=0)
        judged = imitate.evaluate(trained.policy, episodes=TRIALS, seed=seed)
        found["cloning"].append((trained.steps, judged.success_rate))
    imitate.record(TASK, f"first-{seed}", episodes=FIRST, seed=seed)
    for name, active in {"DAgger": False, "active DAgger": True}.items():
        result = imitate.dagger(
            f"{seed}-0",
            demos=f"first-{seed}",
            out=f"{seed}-{name}",
            active=active,
            rounds=ROUNDS,
            episodes=EPISODES,
            trials=TRIALS,
            seed=seed,
        )
        rounds = [(FIRST * HORIZON + own.labels, own.result) for own in result.rounds]
        found[name] = [found["cloning"][0], *rounds]
    return found


def dagger():
    runs = [curves(seed) for seed in SEEDS]
    for name in runs[0]:
        means = np.mean([run[name] for run in runs], axis=0)
        yield f"{name}: success by labelled steps", ", ".join(f"{n:.0f}: {s:.1%}" for n, s in means)


PARTS = (dagger,)
