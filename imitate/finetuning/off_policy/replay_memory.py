"""Replay memory: the latest rows of some named columns, to draw batches from."""

from collections.abc import Mapping

import torch
from torch import Tensor


class ReplayMemory:
    """Columns are (rows, width). They lie side by side, so that one gather makes a batch."""

    def __init__(self, first: Mapping[str, Tensor], capacity: int, device: torch.device) -> None:
        self._widths, self._added = {name: rows.shape[1] for name, rows in first.items()}, 0
        self._table = torch.empty(capacity, sum(self._widths.values()), device=device)
        self.add(first)

    def __len__(self) -> int:
        return min(self._added, len(self._table))

    def add(self, columns: Mapping[str, Tensor]) -> None:
        rows = torch.cat([columns[name] for name in self._widths], dim=1)[-len(self._table) :]
        places = torch.arange(self._added, self._added + len(rows)) % len(self._table)
        self._table[places] = rows.to(self._table)
        self._added += len(rows)

    def at(self, places: Tensor) -> dict[str, Tensor]:
        """Each place is below the memory's length."""
        columns = self._table.index_select(0, places).split([*self._widths.values()], dim=1)
        return dict(zip(self._widths, columns, strict=True))
