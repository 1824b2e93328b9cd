"""Playing and learning at the same time, in a fixed order, so that a seed decides the result."""

from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

import torch

from imitate.core.env import Start
from imitate.finetuning.arena import Arena
from imitate.finetuning.experience import Experience
from imitate.finetuning.learner import Learner
from imitate.learn.devices import as_current
from imitate.policy.chunk_actor import torch_threads
from imitate.policy.correction import Correction


@dataclass(frozen=True)
class Round:
    experience: Experience
    candidate: Correction
    """As it stood before learning from this experience."""
    learning: Future[None]
    """Of this experience. The learner must be left alone until it is done."""


def rounds(
    arena: Arena, learner: Learner, starts: Iterator[Start], device: torch.device
) -> Generator[Round, None, None]:
    """Endless. While the caller has a round, to judge its candidate say, learning goes on.

    MuJoCo and torch both release the interpreter, so a thread is enough. It is the learning that
    moves to one, since an OpenGL context belongs to the thread that made it. Whatever ends the
    rounds, the last learning is waited for, and its error is not lost.
    """

    def learn(experience: Experience) -> None:
        with as_current(device):
            learner.learn(experience)

    with torch_threads(1), ThreadPoolExecutor(1, "learning") as thread:
        experience = arena.play(learner.explorer(), islice(starts, learner.episodes))
        while True:
            explorer, candidate = learner.explorer(), learner.candidate()
            learning = thread.submit(learn, experience)
            try:
                yield Round(experience, candidate, learning)
                experience = arena.play(explorer, islice(starts, learner.episodes))
            finally:
                learning.result()
