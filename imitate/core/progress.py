"""Progress and notes, all on standard error."""

import logging
from typing import Any

log = logging.getLogger("imitate")


def progress_bar(description: str, total: int, unit: str) -> Any:
    """A tqdm bar, which shows only on a terminal."""
    from tqdm import tqdm

    return tqdm(desc=description, total=total, unit=f" {unit}", leave=False, disable=None)
