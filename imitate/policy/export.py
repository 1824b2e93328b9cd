"""A network as an ONNX model that acts one step at a time. See docs/exporting.md."""

import io
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import torch

from imitate.core import schema
from imitate.core.errors import InputError, first_line
from imitate.policy.corrected import Layer
from imitate.policy.export_step import Step
from imitate.policy.network import Network

FORMAT_VERSION = 1
OPSET = 17
FIRST_UNTESTED_TORCH = "2.15"


def to_onnx(network: Network, layers: Sequence[Layer] = ()) -> bytes:
    """The whole model, weights included. The memory is its last input, and its second output."""
    step, spec, shape = Step(network, layers).eval(), network.spec, network.architecture
    model = _trace(step)
    # Tracing loses track of these lengths, which some runtimes need in order to make buffers.
    action, memory, _ = model.graph.output
    for output, lengths in (action, spec.action.shape), (memory, (step.memory_size,)):
        for axis, length in zip(output.type.tensor_type.shape.dim[1:], lengths, strict=True):
            axis.dim_value = length
    facts = {"format_version": FORMAT_VERSION, "spec": spec, "rate": spec.rate}
    facts |= {name: getattr(shape, name) for name in ("history", "chunk", "execute")}
    onnx.helper.set_model_props(model, {key: schema.to_json(fact) for key, fact in facts.items()})
    return model.SerializeToString()


def cure() -> str:
    """For a network that did not export. The exporter is deprecated, so torch may be the cause."""
    advice = "If its head or encoder comes from another package, see docs/extending.md."
    if torch.__version__ >= FIRST_UNTESTED_TORCH:
        advice = (
            f"Exporting is untested with torch {torch.__version__}: try it in an environment with "
            f"pip install 'torch<{FIRST_UNTESTED_TORCH}'. {advice}"
        )
    return f"{advice} `imitate.load_policy` still runs it."


def _trace(step: Step) -> onnx.ModelProto:
    features = step.network.spec.observations

    def unused(name: str) -> str:
        return unused(f"{name}_") if name in features else name

    observations = [torch.from_numpy(np.zeros((2, *f.shape), f.dtype)) for f in features.values()]
    inputs = [*features, unused("memory")]
    outputs = [unused(name) for name in ("action", "next_memory", "valid")]
    file = io.BytesIO()
    try:
        with _quiet():
            # ONNX has this operator, which the bins head needs, but torch does not know that.
            torch.onnx.register_custom_op_symbolic(  # type: ignore[attr-defined]
                "aten::sinh", lambda graph, x: graph.op("Sinh", x), OPSET
            )
            torch.onnx.export(
                step,
                (observations, torch.zeros(2, step.memory_size)),
                file,  # type: ignore[arg-type]
                input_names=inputs,
                output_names=outputs,
                dynamic_axes={name: {0: "batch"} for name in inputs + outputs},
                opset_version=OPSET,
                dynamo=False,  # The newer exporter takes over ten times as long.
            )
    except Exception as error:  # A torch that has dropped this exporter could raise anything.
        raise InputError(
            f"torch cannot write this network as ONNX: {first_line(error)}. {cure()}"
        ) from error
    return onnx.load_from_string(file.getvalue())


@contextmanager
def _quiet() -> Iterator[None]:
    """Tracing warns of all that it might get wrong, whereas `check` finds out whether it did.

    When it fails, its C++ prints the whole graph, past `sys.stdout`.
    """
    output = os.dup(1)
    with Path(os.devnull).open("w") as nowhere, warnings.catch_warnings(action="ignore"):
        try:
            os.dup2(nowhere.fileno(), 1)
            yield
        finally:
            os.dup2(output, 1)
            os.close(output)
