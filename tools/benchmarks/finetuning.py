"""`imitate finetune` with its defaults. Each seed records, clones and fine-tunes anew."""

import statistics

from tools.benchmarks.harness import DATA, FETCH, Figures, command

SEEDS, EPISODES = (0, 1, 2), 500
BRIEFLY = "--minutes", 3


def _tuned(name, demonstrate, *limits, cloning=()) -> Figures:
    """`demonstrate` takes a seed, and gives a dataset and the options to read it with."""
    runs = []
    for seed in SEEDS:
        dataset, *reading = demonstrate(seed)
        clone, common = f"clone-{seed}.safetensors", [*reading, "--seed", seed, "--device", "cpu"]
        command("train", dataset, "--out", clone, *cloning, *common)
        options = "--demos", dataset, "--out", f"tuned-{seed}.safetensors", *limits, *common
        found, seconds = command("finetune", clone, *options)
        if found["episodes"] < EPISODES:
            both = command("eval", clone, found["policy"], "--episodes", EPISODES, "--seed", seed)
            found["before"], found["after"] = (own["success_rate"] for own in both[0]["results"])
        runs.append((found["before"], found["after"], found["env_steps"], seconds))
        reached = next((point for point in found["curve"] if point["success"] >= 0.95), None)
        passed = f"{reached['env_steps']:,} steps, {reached['seconds']:.0f} s" if reached else "no"
        notes = f"{found['method']}; {found['stop_reason']}; 95% on tuning starts: {passed}"
        yield f"{name}, seed {seed}", f"{_told(*runs[-1])} ({notes})"
    yield f"{name}, median", _told(*map(statistics.median, zip(*runs, strict=True)))


def _told(before, after, steps, seconds):
    return f"{before:.1%} to {after:.1%} in {steps:,} steps and {seconds:.0f} s"


def _scripted(task, episodes, *options):
    def demonstrate(seed):
        command("record", task, f"demos-{seed}", "--episodes", episodes, "--seed", seed, *options)
        return [f"demos-{seed}"]

    return demonstrate


def fetch_from_10() -> Figures:
    def demonstrate(seed):
        return FETCH, "--mask", "first_10"

    yield from _tuned("fetch-pick-place from 10", demonstrate, "--steps", 200_000)


def fetch_from_100() -> Figures:
    yield from _tuned("fetch-pick-place from 100", lambda seed: [FETCH])


def door() -> Figures:
    limits = "--steps", 850_000, "--minutes", 6
    yield from _tuned("adroit-door", lambda seed: [DATA / "minari" / "door-human"], *limits)


def push() -> Figures:
    yield from _tuned("fetch-push from 10", _scripted("fetch-push", 10))


def insert() -> Figures:
    yield from _tuned("arm-insert from 10", _scripted("arm-insert", 10, "--cameras", "none"))


def slide() -> Figures:
    limits = "--steps", 100_000, "--minutes", 30
    for seed in SEEDS:
        options = "--task", "fetch-slide", "--episodes", EPISODES, "--seed", seed
        expert = command("eval", "expert", *options)[0]
        yield f"fetch-slide's expert, seed {seed}", f"{expert['success_rate']:.1%}"
    yield from _tuned("fetch-slide from 100", _scripted("fetch-slide", 100), *limits)


def cameras() -> Figures:
    """One brief cloning, since a full one leaves almost nothing to gain; tuned with each seed."""
    command("record", "arm-lift", "demos", "--episodes", 100)
    command("train", "demos", "--out", "clone.safetensors", "--updates", 1000)
    policies = ["clone.safetensors"]
    for seed in SEEDS:
        options = "--demos", "demos", "--out", f"tuned-{seed}.safetensors", "--seed", seed
        found, seconds = command("finetune", policies[0], *options, *BRIEFLY)
        policies.append(found["policy"])
        curve = ", ".join(f"{point['success']:.0%}" for point in found["curve"])
        yield f"seed {seed}", f"{found['env_steps']:,} steps, {seconds:.0f} s; on the way {curve}"
    for own in command("eval", *policies, "--episodes", EPISODES)[0]["results"]:
        yield f"arm-lift from cameras: {own['policy']}", f"{own['success_rate']:.1%}"


PARTS = (fetch_from_10, fetch_from_100, door, push, insert, slide, cameras)
