"""DAgger from five demonstrations, against plain cloning with as many labelled steps."""

import numpy as np
from matplotlib.figure import Figure

import imitate
from tools.benchmarks.harness import ROOT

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
        rounds = [(FIRST * HORIZON + own.labels, own.success_rate) for own in result.rounds]
        found[name] = rounds
    return found


def dagger():
    """Also draws the curves, as docs/images/dagger.png."""
    runs = [curves(seed) for seed in SEEDS]
    figure = Figure(figsize=(5.5, 3.2), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "labelled steps", "ylabel": "success (%)"})
    for name in runs[0]:
        labels, rates = np.transpose([run[name] for run in runs])
        means = labels.mean(axis=1), 100 * rates.mean(axis=1)
        axes.plot(*means, "o-", label=name)
        axes.fill_between(means[0], 100 * rates.min(axis=1), 100 * rates.max(axis=1), alpha=0.15)
        points = (f"{n:.0f}: {rate:.1f}%" for n, rate in zip(*means, strict=True))
        yield f"{name}, success by labelled steps", ", ".join(points)
    axes.legend()
    figure.savefig(ROOT / "docs" / "images" / "dagger.png")


PARTS = (dagger,)
