"""What the two networks learn from their examples."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from imitate.coarse_to_fine.examples import Examples
from imitate.coarse_to_fine.networks import Eyes, Finder, LastInch
from imitate.coarse_to_fine.survey import Survey
from imitate.core.progress import progress_bar
from imitate.learn.objective import Batch, Objective
from imitate.learn.recipe import Recipe
from imitate.learn.trainer import Trainer
from imitate.policy.chunk_actor import torch_threads

BATCH = 32
RATE = 4e-3


def finder_loss(finder: Finder, batch: Batch) -> Tensor:
    """Cross-entropy of being at the object, and where it is, the error of its placement."""
    given, answers, counts = finder(batch["maps"]), batch["answers"], batch["counts"]
    at = answers[..., 0]
    present = functional.binary_cross_entropy_with_logits(given[..., 0], at, counts * (1 + 3 * at))
    errors = (given[..., 1:] - answers[..., 1:]).abs().sum(dim=2)
    return 5 * present + (errors * at).sum() / at.sum().clamp(min=1)


def last_inch_loss(network: LastInch, batch: Batch) -> Tensor:
    """The negative log-likelihood of a Laplace distribution, whose width weighs a view."""
    given, doubts = network(batch["maps"], batch["viewpoints"])
    return ((given - batch["offsets"]).abs() / doubts.exp() + doubts).mean()


def train(survey: Survey, updates: int, seed: int) -> Eyes:
    """So many updates for each network."""
    examples = Examples(survey, seed)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        eyes = Eyes()
    recipe = Recipe(updates, None, BATCH, RATE, weight_decay=0.01, seed=seed)
    lessons = (
        (Objective(eyes.finder, partial(finder_loss, eyes.finder)), examples.for_finder),
        (
            Objective(eyes.last_inch, partial(last_inch_loss, eyes.last_inch)),
            examples.for_last_inch,
        ),
    )
    # The networks are too small to gain from more threads, and so any machine learns alike.
    with torch_threads(1), progress_bar("training", 2 * updates, "updates") as bar:
        for objective, draw in lessons:
            for _ in Trainer(objective, _Endless(draw), recipe).run():
                bar.update()
    return eyes.eval()


@dataclass
class _Endless:
    """A source of batches that are never the same twice."""

    draw: Callable[[int], Batch]
    steps: int = 1
    streamed: bool = False

    def at(self, rows: Tensor) -> Batch:
        return self.draw(len(rows))
