"""Prints, as JSON, how fast random training batches of all observations come from a dataset.

Arguments: the dataset and the batch size. tools/benchmarks/datasets.py watches its memory.
"""

import json
import sys
import time
from collections.abc import Callable

import torch

import imitate
from imitate.learn.batches import Batches
from imitate.learn.gathering import read_steps
from imitate.policy.architecture import LIMITS
from imitate.policy.inputs import Input

SECONDS = 2


def calls_a_second(draw: Callable[[], object]) -> float:
    began, count = time.perf_counter(), 0
    while (seconds := time.perf_counter() - began) < SECONDS:
        draw()
        count += 1
    return count / seconds


def measure(path: str, size: int) -> dict[str, float]:
    began = time.perf_counter()
    dataset = imitate.open_dataset(path)
    inputs = tuple(Input(name, 0, seen.size) for name, seen in dataset.spec.observations.items())
    data = read_steps([(dataset, None)], inputs, LIMITS["image_size"])
    columns = {**data.observations, **data.pictures, "actions": data.actions}
    batches = Batches(columns, dict.fromkeys(columns, range(1)), data.lengths, torch.device("cpu"))
    copying, random = time.perf_counter() - began, torch.Generator().manual_seed(0)

    def as_floats() -> list[torch.Tensor]:
        drawn = batches.draw(size, random).values()
        return [v.movedim(-1, -3).float().div_(255) if v.dtype == torch.uint8 else v for v in drawn]

    return {
        "steps": batches.steps,
        "copying": copying,
        "bytes": size * calls_a_second(lambda: batches.draw(size, random)),
        "floats": size * calls_a_second(as_floats),
    }


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], int(sys.argv[2]))))
