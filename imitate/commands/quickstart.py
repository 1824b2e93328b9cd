"""`imitate quickstart`"""

import itertools
import shlex
import time
from dataclasses import dataclass
from pathlib import Path

from imitate.commands.evaluate import evaluate
from imitate.commands.record import record
from imitate.commands.train import train
from imitate.core import seeds
from imitate.core.errors import InputError, UnavailableError, require_between
from imitate.core.process import Interrupted
from imitate.core.progress import log

TASK = "fetch-pick-place"
DEMONSTRATIONS = 200
EPISODES = 200


@dataclass(frozen=True)
class Quickstart:
    dataset: str
    policy: str | None
    video: str | None
    """None where there is no OpenGL."""
    episodes: int
    success_rate: float | None
    interval: tuple[float, float] | None
    seconds: float


def quickstart(
    *, out: str | Path | None = None, seed: int = 0, device: str | None = None
) -> Quickstart:
    """Record scripted demonstrations of pick and place, train a policy on them, and evaluate it.

    Args:
        out: The folder for the dataset, policy and video. By default a new one in runs/.
        seed: Given to each step.
        device: Where to train, as for `imitate train`.
    """
    began = time.perf_counter()
    from imitate.envs import opengl, video

    require_between("seed", seed, 0, seeds.LARGEST)
    folder = Path(out) if out else _unused_folder()
    dataset, policy, movie = (
        folder / name for name in ("demos", "policy.safetensors", "eval.webm")
    )
    for path in (dataset, policy, movie):
        if path.exists():
            raise InputError(f"{path} already exists. Choose another folder with --out.")
    seeded = ["--seed", seed] if seed else []

    try:
        _announce("record", TASK, dataset, "--by", "expert", "--episodes", DEMONSTRATIONS, *seeded)
        recording = record(TASK, dataset, by="expert", episodes=DEMONSTRATIONS, seed=seed)
        log.info(
            f"recorded {recording.episodes} episodes, of which {recording.successes} succeeded"
        )

        _announce("train", dataset, "--out", policy, *seeded, *["--device", device] * bool(device))
        train(dataset, out=policy, seed=seed, device=device)
    except Interrupted:
        saved, seconds = str(policy) if policy.exists() else None, time.perf_counter() - began
        raise Interrupted(Quickstart(str(dataset), saved, None, 0, None, None, seconds)) from None

    filmed: Path | None = movie
    try:
        opengl.backend()
        video.require_encoder(movie)
    except UnavailableError as error:
        log.info(f"\nNo video, because {error}")
        filmed = None
    _announce("eval", policy, "--episodes", EPISODES, *["--video", movie] * bool(filmed), *seeded)
    result = evaluate(policy, episodes=EPISODES, seed=seed, video=filmed)
    return Quickstart(
        dataset=str(dataset),
        policy=str(policy),
        video=result.video,
        episodes=result.episodes,
        success_rate=result.success_rate,
        interval=result.interval,
        seconds=time.perf_counter() - began,
    )


def _announce(*words: object) -> None:
    log.info(f"\n$ imitate {shlex.join(map(str, words))}")


def _unused_folder() -> Path:
    names = itertools.chain(["quickstart"], (f"quickstart-{n}" for n in itertools.count(2)))
    return next(path for name in names if not (path := Path("runs", name)).exists())
