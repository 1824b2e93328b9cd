"""PushT from state: our score against LeRobot's and robomimic's, in the same minutes of training.

Each learner is a part, which leaves its scores in runs/benchmarks/, beside our policies. `plot`
draws whichever are there.
"""

import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from imitate.core import seeds
from imitate.core.actor import Actor, Decision, Reflex
from imitate.core.evaluation import standard_error, tally
from imitate.core.rollout import rollout
from imitate.core.spec import Array, Arrays
from imitate.data.opening import open_dataset
from imitate.envs.catalogue import find_task
from tools.benchmarks.harness import (
    DATA,
    FETCH,
    PEER_PYTHON,
    PEERS,
    ROOT,
    Figures,
    command,
    compared,
    run_peer,
)

PUSHT = DATA / "zarr" / "pusht.zarr"
KEPT = ROOT / "runs" / "benchmarks"
PICTURE = ROOT / "docs" / "images" / "pusht.png"
MINUTES = (0.25, 1, 5)
EPISODES = 200
DIFFUSION_EPISODES = 40
"""Each takes seconds, even with ten steps of denoising."""
NAMES = {
    "ours": "Imitate",
    "bc_rnn": "robomimic BC-RNN",
    "act": "LeRobot ACT",
    "diffusion": "LeRobot diffusion",
    "narrow_diffusion": "LeRobot diffusion, a quarter as wide",
}


@dataclass(frozen=True)
class Point:
    minutes: float
    updates: int
    episodes: int
    score: float
    error: float
    success_rate: float

    def __str__(self) -> str:
        return (
            f"{self.score:.3f} ± {self.error:.3f} ({self.episodes} episodes, "
            f"{self.success_rate:.1%} success, {self.updates:,} updates)"
        )


def trained(name: str, dataset: Path | str, *options: object) -> dict:
    """The result of `imitate train`, whose policy is kept."""
    KEPT.mkdir(parents=True, exist_ok=True)
    out = KEPT / f"{name}.safetensors"
    return command("train", dataset, "--out", out, "--overwrite", "--device", "cpu", *options)[0]


def our_point(name: str, obs: str, minutes: float) -> Point:
    training = trained(f"{name}-{minutes:g}-minutes", PUSHT, "--obs", obs, "--minutes", minutes)
    found = command("eval", training["policy"], "--task", "pusht", "--episodes", EPISODES)[0]
    figures = map(found.get, ("episodes", "score", "score_error", "success_rate"))
    return Point(minutes, training["updates"], *figures)


def ours() -> Figures:
    """A run for each point, since the learning rate falls over the time that is given."""
    return _kept("ours", (our_point("pusht-state", "state", minutes) for minutes in MINUTES))


def bc_rnn() -> Figures:
    return _kept("bc_rnn", _peer_points("bc_rnn", MINUTES, EPISODES))


def act() -> Figures:
    return _kept("act", _peer_points("act", MINUTES, EPISODES))


def diffusion() -> Figures:
    return _kept("diffusion", _peer_points("diffusion", MINUTES[-1:], DIFFUSION_EPISODES))


def narrow_diffusion() -> Figures:
    """No published setting, but what someone with only a CPU would try."""
    return _kept("narrow_diffusion", _peer_points("narrow_diffusion", MINUTES[-1:], EPISODES))


def plot() -> Figures:
    figure = Figure(figsize=(7.5, 4), dpi=150, layout="constrained")
    axes = figure.subplots()
    for learner, name in NAMES.items():
        if (path := KEPT / f"pusht-{learner}.json").exists():
            points = [Point(**point) for point in json.loads(path.read_text())]
            curve = zip(*((p.minutes, p.score, p.error) for p in points), strict=True)
            label = f"{name} ({points[-1].episodes} episodes)"
            axes.errorbar(*curve, marker="o", capsize=3, label=label)
            yield f"{name}, drawn up to", str(points[-1])
    still = _point(0, 0, Reflex("still", lambda seen: seen["state"][:, :2]), EPISODES)
    axes.axhline(still.score, color="grey", linestyle=":", label="standing still")
    axes.set(xscale="log", ylim=(0, 1), title="PushT from state")
    axes.set(xlabel="minutes of training", ylabel="score, ± its standard error")
    axes.set_xticks(MINUTES, [f"{minutes:g}" for minutes in MINUTES])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(PICTURE)
    yield "standing still: score", str(still)


def throughput() -> Figures:
    """One observation to one action, which is all that robomimic's feed-forward policy can do."""
    shape = {"width": 256, "depth": 3, "batch-size": 256, "components": 5}
    fixed = shape | {"trunk": "plain", "head": "mixture", "history": 1, "chunk": 1, "updates": 1000}
    result = trained("timed", FETCH, *(f"--{name}={value}" for name, value in fixed.items()))
    command("data", "convert", FETCH, "lerobot", "--to", "lerobot")
    yield "`imitate train`, samples/s", f"{result['samples_a_second']:,.0f}"
    for peer, dataset in {"LeRobot": "lerobot", "robomimic": FETCH}.items():
        theirs = float(run_peer(f"{peer.lower()}_training.py", dataset, *shape.values()))
        yield (
            f"{peer} with the same layers, mixture and batch, samples/s",
            compared(result["samples_a_second"], theirs),
        )


def _kept(learner: str, points: Iterator[Point]) -> Figures:
    KEPT.mkdir(parents=True, exist_ok=True)
    so_far = []
    for point in points:
        so_far.append(asdict(point))
        (KEPT / f"pusht-{learner}.json").write_text(json.dumps(so_far))
        yield f"{NAMES[learner]}: score after {point.minutes:g} min", str(point)


def _peer_points(learner: str, pauses: Sequence[float], episodes: int) -> Iterator[Point]:
    """One run, judged at each pause. Only learners with a constant rate should have several."""
    dataset = open_dataset(PUSHT)
    shown = list(map(dataset.read, dataset.ids()))
    np.savez(
        "steps.npz",
        state=np.concatenate([episode.observations["state"][: len(episode)] for episode in shown]),
        action=np.concatenate([episode.actions for episode in shown]),
        lengths=list(map(len, shown)),
    )
    words = [PEER_PYTHON, PEERS / "pusht_learning.py", learner, "steps.npz"]
    words += [str(60 * minutes) for minutes in pauses]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        for minutes in pauses:
            updates = json.loads(peer.stdout.readline())
            yield _point(minutes, updates, _Remote(peer, episodes), episodes)
            print(file=peer.stdin, flush=True)


def _point(minutes: float, updates: int, actor: Actor, episodes: int) -> Point:
    """Judged on the starts that `imitate eval` takes, all at once."""
    starts = islice(seeds.starts(seeds.Purpose.EVALUATION, 0), episodes)
    with closing(find_task("pusht").make(episodes)) as env:
        counted = tally(rollout(env, actor, starts), episodes)
    figures = counted.scores.mean(), standard_error(counted.scores), counted.successes.mean()
    return Point(minutes, updates, episodes, *map(float, figures))


class _Remote:
    """A peer's policy. Its memory is one batch, so worlds that have ended are still sent to it."""

    def __init__(self, peer: subprocess.Popen, worlds: int) -> None:
        self._peer, self._states = peer, np.zeros((worlds, 5))

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        assert len(worlds) == len(self._states)

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        self._states[worlds] = observations["state"]
        print(json.dumps(self._states.tolist()), file=self._peer.stdin, flush=True)
        return Decision(np.array(json.loads(self._peer.stdout.readline()))[worlds], "peer")


PARTS = (ours, bc_rnn, act, diffusion, narrow_diffusion, plot, throughput)
