"""Measures the figures in docs/benchmarks.md. Run `make benchmark` on a quiet machine.

Each argument is a topic, such as `cloning`, or one part of it, such as `cloning.evaluation`. With
none, everything is measured.
"""

import importlib
import sys
from contextlib import chdir
from tempfile import TemporaryDirectory

TOPICS = (
    "cloning",
    "gpu",
    "dagger",
    "finetuning",
    "finetuning_speed",
    "one_shot",
    "pusht",
    "pixels",
    "arm",
    "multiplying",
    "deployment",
    "safety",
    "identifying",
    "cameras",
    "teleop",
    "sim_robot",
    "robot_one_shot",
    "recording",
    "formats",
    "opening",
    "datasets",
    "viewing",
)

for wanted in sys.argv[1:] or TOPICS:
    topic, _, only = wanted.partition(".")
    module = importlib.import_module(f"tools.benchmarks.{topic}")
    for part in [getattr(module, only)] if only else module.PARTS:
        print(f"# {topic}.{part.__name__}", flush=True)
        with TemporaryDirectory() as folder, chdir(folder):
            for name, figure in part():
                print(f"{name}: {figure}", flush=True)
