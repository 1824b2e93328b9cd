"""The one loop that minimises a loss: on a CPU or a GPU, alone or with other processes."""

import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from itertools import count

import numpy as np
import torch
from torch import Tensor

from imitate.learn import devices
from imitate.learn.adamw import clipped
from imitate.learn.averaging import Average, running_statistics
from imitate.learn.cuda_graph import Replayed
from imitate.learn.objective import Batch, Objective, Steps
from imitate.learn.optimiser import Optimiser
from imitate.learn.prefetch import prefetched
from imitate.learn.recipe import Recipe
from imitate.learn.team import ALONE, Team
from imitate.policy.chunk_actor import torch_threads

AVERAGED_EVERY = 8
"""Updates. Neighbouring weights are so alike that averaging them all would only cost more."""


class Trainer:
    """An update's steps and noise depend only on the seed, its number and the process's rank.

    So `state` is all that a run needs to carry on exactly, whatever is done between its updates.

    Example:
        trainer = Trainer(Objective(network, loss), batches, recipe)
        for done in trainer.run():
            ...
        trainer.finish()
    """

    def __init__(
        self, objective: Objective, source: Steps, recipe: Recipe, team: Team = ALONE
    ) -> None:
        self.module, self.recipe, self.team = objective.module, recipe, team
        self._objective, self._source = objective, source
        self._optimiser = Optimiser(self.module, recipe.weight_decay)
        parameters = self._optimiser.parameters
        averaged = parameters + running_statistics(self.module)
        self._average = Average(averaged, recipe.averaging) if recipe.averaging else None
        self._device = parameters[0].device
        self._in_bfloat16 = not recipe.eager and devices.has_fast_bfloat16(self._device)
        self._rate, self._done = (torch.zeros((), device=self._device) for _ in range(2))
        self.loss = torch.zeros((), device=self._device)
        """Of this process's latest batch. Reading it waits for the device."""
        self._clock, self._began = np.zeros(2), 0.0
        seeds = np.random.SeedSequence(recipe.seed).generate_state(1 + team.size).tolist()
        self._rows_seed, self._noise_seed = seeds[0], seeds[1 + team.rank]

    @property
    def updates(self) -> int:
        return int(self._clock[0])

    @property
    def seconds(self) -> float:
        """Spent in `run`, with the caller's work between updates unless it was `paused`."""
        return float(self._clock[1])

    @property
    def done(self) -> float:
        return self.recipe.fraction_done(self.updates, self.seconds)

    def state(self) -> dict[str, Tensor]:
        """The live tensors. To resume, copy saved ones into them before `run`."""
        moments = self._optimiser.state()
        means = self._average.state() if self._average else []
        return {
            "clock": torch.from_numpy(self._clock),
            **self.module.state_dict(prefix="module."),
            **{f"optimiser.{place}": tensor for place, tensor in enumerate(moments)},
            **{f"average.{place}": tensor for place, tensor in enumerate(means)},
        }

    def run(self, stop: threading.Event | None = None) -> Generator[float, None, None]:
        """Make the remaining updates, yielding the fraction that is done after each.

        It ends early once `stop` is set in any process, and then sets it in all.
        """
        stop = stop or threading.Event()
        self.team.follow_first(self.state().values())
        with self._equipped() as (inputs, update):
            self._began, done = time.perf_counter() - self.seconds, self.done
            while done < 1:
                # The first process keeps the time, since only it knows of its pauses.
                spent = 0 if self.team.rank else time.perf_counter() - self._began
                seconds, stopping = self.team.greatest(spent, stop.is_set())
                if stopping:
                    stop.set()
                    return
                self._rate.fill_(self.recipe.rate(done, self.updates))
                self._done.fill_(done)
                devices.seed_noise(self._device, self._noise_seed + self.updates)
                update(next(inputs))
                self._clock[:] = self.updates + 1, seconds
                done = self.done
                if self._average and (self.updates % AVERAGED_EVERY == 1 or done == 1):
                    self._average.include(self.updates)
                yield done

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The block does not count towards the recipe's minutes."""
        began = time.perf_counter()
        yield
        self._began += time.perf_counter() - began

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Within the block, the module is as `finish` would leave it, and its noise is fixed."""
        modes = {part: part.training for part in self.module.modules()}
        averaged = self._average.applied() if self._average else nullcontext()
        with averaged, torch.no_grad(), devices.own_noise(self._device):
            devices.seed_noise(self._device, self.recipe.seed)
            self.module.eval()
            try:
                yield
            finally:
                for part, training in modes.items():
                    part.training = training

    def finish(self) -> None:
        """Leave the module ready to use, with the averaged weights if the recipe has them."""
        if self._average:
            self._average.apply()
        self._average = None
        self.module.eval()

    @contextmanager
    def _equipped(self) -> Iterator[tuple[Iterator[Batch], Callable[[Batch], None]]]:
        """The input of each update to come, and the quickest way here to make one."""
        with ExitStack() as stack:
            stack.enter_context(devices.within_memory(self._device))
            stack.enter_context(devices.own_noise(self._device))
            threads = devices.threads_for(self.module, self.recipe.batch_size)
            stack.enter_context(torch_threads(threads))
            inputs = ({"rows": devices.sent(rows, self._device)} for rows in self._rows())
            if self._source.streamed:
                inputs = prefetched(self._source, self._rows(), self._device)
            update: Callable[[Batch], None] = self._update
            if self._device.type == "cuda" and not self.recipe.eager:
                stack.enter_context(torch.cuda.device(self._device))
                update = stack.enter_context(closing(Replayed(update)))
            yield stack.enter_context(closing(inputs)), update

    def _rows(self) -> Iterator[Tensor]:
        """This process's part of the batch that one process would draw for them all."""
        random, size = torch.Generator(), self.recipe.batch_size
        for update in count(self.updates):
            random.manual_seed(self._rows_seed + update)
            rows = torch.randint(self._source.steps, (self.team.size, size), generator=random)
            yield rows[self.team.rank]

    def _update(self, inputs: Batch) -> None:
        """Only tensors go in and out, so that a CUDA graph can hold all of it."""
        batch = inputs if self._source.streamed else self._source.at(inputs["rows"])
        with devices.bfloat16(self._device, self._in_bfloat16):
            loss = self._objective.loss(dict(batch))
        own = torch.autograd.grad(loss, self._optimiser.parameters, materialize_grads=True)
        gradients = self.team.mean(own)
        if self.recipe.clipping:
            gradients = clipped(gradients, self.recipe.clipping)
        self._optimiser.descend(gradients, self._rate)
        with torch.no_grad():
            self.loss.copy_(loss)
            if self._objective.constrain:
                self._objective.constrain(self._rate, self._done)
