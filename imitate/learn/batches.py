"""Random steps of demonstration, each with the steps around it."""

import copy
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from imitate.core.spec import Array, Arrays
from imitate.learn.devices import room_for_data, sent


class Batches:
    """`columns` have one row a step, in runs of consecutive steps with these `lengths`.

    `offsets` says which steps around the chosen one each column is wanted at. A window that would
    pass either end of its run repeats the step at that end. Columns keep their dtype. They are
    copied to a GPU once if there is room, and otherwise cross a batch at a time.
    """

    def __init__(
        self, columns: Arrays, offsets: Mapping[str, range], lengths: Array, device: torch.device
    ) -> None:
        fits = sum(values.nbytes for values in columns.values()) <= room_for_data(device)
        self._device, self._home = device, device if fits else torch.device("cpu")
        self.streamed = device.type == "cuda" and not fits
        self._columns = {name: torch.from_numpy(v).to(self._home) for name, v in columns.items()}
        self._offsets = {name: torch.tensor(offsets[name], device=self._home) for name in columns}
        self._lengths = lengths
        self._number(np.arange(len(lengths)))

    def within(self, runs: Array) -> "Batches":
        """Each run as many times as `runs` says, numbered afresh. The columns are shared."""
        part = copy.copy(self)
        part._number(np.arange(len(runs)).repeat(runs))
        return part

    def _number(self, runs: Array) -> None:
        """Count the steps of these runs in turn, and note how far each run is from its rows."""
        lengths = self._lengths[runs]
        ends = lengths.cumsum()
        self._firsts, self._lasts, self._skipped = (
            torch.tensor(values, device=self._home)
            for values in (ends - lengths, ends - 1, self._lengths.cumsum()[runs] - ends)
        )
        self.steps = int(lengths.sum())

    def at(self, rows: Tensor) -> dict[str, Tensor]:
        """Each column as (rows, offsets, …), on the device."""
        rows = rows.to(self._home)[:, None]
        runs = torch.searchsorted(self._lasts, rows)
        first, last, skipped = self._firsts[runs], self._lasts[runs], self._skipped[runs]
        batch = {}
        for name, column in self._columns.items():
            window = (rows + self._offsets[name]).clamp_(first, last).add_(skipped)
            gathered = column.index_select(0, window.view(-1))
            batch[name] = sent(gathered.unflatten(0, window.shape), self._device)
        return batch

    def draw(self, size: int, random: torch.Generator) -> dict[str, Tensor]:
        return self.at(torch.randint(self.steps, (size,), generator=random))
