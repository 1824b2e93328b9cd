"""Batches that are gathered and sent to the device while it works on earlier ones."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import torch
from torch import Tensor

from imitate.learn.objective import Batch, Steps

AHEAD = 2


def prefetched(
    source: Steps, rows: Iterator[Tensor], device: torch.device
) -> Generator[Batch, None, None]:
    """The batch of each of the endless `rows`, in order."""
    side = torch.cuda.Stream(device) if device.type == "cuda" else None

    def fetch(chosen: Tensor) -> Batch:
        if side is None:
            return source.at(chosen)
        torch.cuda.set_device(device)  # A new thread is on GPU 0, and would take memory there.
        with torch.cuda.stream(side):
            batch = source.at(chosen)
        side.synchronize()  # Only this thread waits.
        return batch

    with ThreadPoolExecutor(1, "prefetch") as thread:
        coming = deque(thread.submit(fetch, chosen) for chosen in islice(rows, AHEAD))
        for chosen in rows:
            coming.append(thread.submit(fetch, chosen))
            batch = coming.popleft().result()
            for tensor in batch.values() if side is not None else ():
                # Or the side stream could reuse its memory before the update has read it.
                tensor.record_stream(torch.cuda.current_stream(device))
            yield batch
