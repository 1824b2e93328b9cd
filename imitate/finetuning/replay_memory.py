"""Replay memory: the latest rows of some named columns, to draw batches from."""

from collections.abc import Mapping

import torch
from torch import Tensor


class ReplayMemory:
    """Columns are (rows, width). They lie side by side, so that one gather makes a batch."""

    def __init__(self, widths: Mapping[str, int], capacity: int, device: torch.device) -> None:
        self._widths, self._added = dict(widths), 0
        self._table = torch.empty(capacity, sum(widths.values()), device=device)

    def __len__(self) -> int:
        return min(self._added, len(self._table))

    def add(self, columns: Mapping[str, Tensor]) -> None:
        rows = torch.cat([columns[name] for name in self._widths], dim=1)[-len(self._table) :]
        places = torch.arange(self._added, self._added + len(rows)) % len(self._table)
        self._table[places] = rows.to(self._table)
        self._added += len(rows)

    def draw(self, count: int, random: torch.Generator) -> Tensor:
        """So many rows, for `columns` to take apart."""
        places = torch.randint(len(self), (count,), generator=random, device=random.device)
        return self._table.index_select(0, places)

    def columns(self, rows: Tensor) -> dict[str, Tensor]:
        return dict(zip(self._widths, rows.split([*self._widths.values()], dim=1), strict=True))
