"""An update as one CUDA graph, since launching its kernels takes longer than running them."""

from collections import deque
from collections.abc import Callable

import torch

from imitate.core.errors import InputError, first_line
from imitate.learn.objective import Batch

REHEARSALS = 3
"""Real updates that run as usual, while cuBLAS, cuDNN and NCCL set themselves up."""
MOST_QUEUED = 8
"""Updates. Further ahead of the GPU, batches would pile up and a stop would come late."""


class Replayed:
    """Calls `update` on the current CUDA device, with tensors whose shapes never change."""

    def __init__(self, update: Callable[[Batch], None]) -> None:
        self._update, self._calls = update, 0
        self._inputs: Batch = {}
        self._graph, self._side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        self._queued: deque[torch.cuda.Event] = deque()

    def __call__(self, inputs: Batch) -> None:
        # A graph reads the addresses that it was captured with.
        self._inputs = self._inputs or {name: torch.empty_like(t) for name, t in inputs.items()}
        for name, tensor in inputs.items():
            self._inputs[name].copy_(tensor)
        main = torch.cuda.current_stream()
        if self._calls < REHEARSALS:
            self._side.wait_stream(main)
            with torch.cuda.stream(self._side):
                self._update(self._inputs)
            main.wait_stream(self._side)
        else:
            if self._calls == REHEARSALS:
                self._capture()
            self._graph.replay()
        self._calls += 1
        self._queued.append(main.record_event())
        if len(self._queued) > MOST_QUEUED:
            self._queued.popleft().synchronize()

    def close(self) -> None:
        """NCCL cannot shut down while a graph holds its kernels."""
        torch.cuda.synchronize()
        self._graph.reset()

    def _capture(self) -> None:
        """Records the kernels, and runs none. Other threads, which prefetch, may carry on."""
        capture = torch.cuda.graph(
            self._graph, stream=self._side, capture_error_mode="thread_local"
        )
        try:
            with capture:
                self._update(self._inputs)
        except RuntimeError as error:  # The rehearsals ran, so only the graph can be at fault.
            raise InputError(
                f"an update cannot be made into a CUDA graph ({first_line(error)}). Add --eager if "
                "the command has it, or else --device cpu."
            ) from error
