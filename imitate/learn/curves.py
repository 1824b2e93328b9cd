"""Curves for TensorBoard."""

from pathlib import Path

from imitate.core.errors import UnavailableError
from imitate.core.files import writing


class Curves:
    def __init__(self, folder: Path, resumed_at: int) -> None:
        try:
            from torch.utils.tensorboard import SummaryWriter
        except ImportError:
            raise UnavailableError(
                "--curves needs the package tensorboard. In your clone of Imitate, run: "
                "pip install '.[curves]'"
            ) from None
        # What a killed run drew after its last checkpoint is about to be drawn again.
        redrawn = resumed_at + 1 if resumed_at else None
        with writing(folder):
            self._writer = SummaryWriter(str(folder.absolute()), purge_step=redrawn, flush_secs=10)

    def add(self, updates: int, points: dict[str, float | None]) -> None:
        for name, value in points.items():
            if value is not None:
                self._writer.add_scalar(name, value, updates)

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()
