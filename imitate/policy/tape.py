"""Runs a small computation again without the Python that first chose its steps.

For one world, a network's time goes on lookups, views and allocations, not on sums. This does for
a CPU what a CUDA graph does for a GPU: every tensor stays where it is, and only the calls that
compute are repeated.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from imitate.policy.numpy_calls import Call, in_numpy


class Tape(TorchFunctionMode):
    """Records torch's calls within its block. `play` repeats them on what the inputs then hold.

    Which calls are made, and the shapes that they give, must not depend on any tensor's values. A
    call that gives several tensors must give views.
    """

    def __init__(self) -> None:
        super().__init__()
        self._calls: list[Call] = []

    def play(self) -> None:
        for call in self._calls:
            call()

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        name, kwargs = function.__name__, kwargs or {}
        result = function(*args, **kwargs)
        in_place = name == "__setitem__" or (name.endswith("_") and not name.endswith("__"))
        if not in_place and (not isinstance(result, Tensor) or _is_view(result, args)):
            return result

        def again() -> None:
            with torch.inference_mode():
                computed = function(*args, **kwargs)
                if not in_place:
                    result.copy_(computed)

        self._calls += in_numpy(name, args, kwargs, result) or [again]
        return result


def _is_view(result: Tensor, args: Sequence[Any]) -> bool:
    memory = result.untyped_storage().data_ptr()
    return (
        bool(args)
        and isinstance(args[0], Tensor)
        and args[0].untyped_storage().data_ptr() == memory
    )
