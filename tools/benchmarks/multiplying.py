"""How often multiplied attempts succeed, and whether a clone of them beats replay when nudged."""

from pathlib import Path

import imitate
from tools.benchmarks.harness import Figures, command
from tools.benchmarks.unsteady import record_unsteady

TASKS = ("arm-drawer", "arm-insert", "arm-lift", "arm-place", "arm-reach", "arm-stack")
EPISODES = 200
MINUTES = 5
NUDGES = {"on the way": [0.06, 0.15], "at the last moment": [0.03, 0.04]}
"""How near the gripper is when the cube jumps by 3 to 5 cm, in metres."""


def attempts() -> Figures:
    for name in TASKS:
        shares = []
        for seed in range(3):
            one = record_unsteady(name, f"{name}-{seed}", seed, cameras=())
            made = imitate.multiply(one, f"{one}-many", episodes=EPISODES, cameras="none")
            shares.append(f"{made.episodes / made.attempts:.1%}")
        yield f"{name}: attempts that succeed, from each of 3 demonstrations", ", ".join(shares)


def closed_loop() -> Figures:
    policies = "one-shot.safetensors", "clone.safetensors"
    command("one-shot", record_unsteady("arm-lift", "one"), "--out", policies[0])
    made, seconds = command("multiply", policies[0], "many", "--episodes", EPISODES)
    yield f"multiply: {EPISODES} episodes", f"{made['attempts']} attempts, {seconds:.0f} s"
    command("train", "many", "--out", policies[1], "--minutes", MINUTES)

    tasks = {"undisturbed": "arm-lift"}
    for index, (when, within) in enumerate(NUDGES.items()):
        tasks[f"nudged {when}"] = path = f"nudged-{index}.toml"
        nudge = f'nudge = {{ object = "cube", within = {within} }}'
        Path(path).write_text(f'extends = "arm-lift"\n[parameters]\n{nudge}\n')
    for name, task in tasks.items():
        replay, clone = imitate.evaluate(*policies, task=task, episodes=EPISODES).results
        yield f"arm-lift, {name}: one-shot policy", f"{replay.success_rate:.1%}"
        yield (
            f"arm-lift, {name}: clone from cameras, {MINUTES} minutes",
            f"{clone.success_rate:.1%} (p = {clone.p_value:.2g} against the one-shot policy)",
        )


PARTS = (attempts, closed_loop)
