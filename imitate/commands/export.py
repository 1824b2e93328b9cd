"""`imitate export`"""

from dataclasses import dataclass
from pathlib import Path

from imitate.core.errors import InputError, UnavailableError
from imitate.core.files import require_exists, require_writable, write_bytes


@dataclass(frozen=True)
class Export:
    model: str
    bytes: int
    observations: dict[str, str]
    """The shape and type of each, without the batch axis."""
    action: str
    rate: float | None
    actions_checked: int
    ties: int
    """Checked actions in which rounding decided between equally likely ones."""
    max_error: float
    """The largest difference from the policy in all the others, in the action's own units."""


def export(policy: str | Path, file: str | Path, /, *, overwrite: bool = False) -> Export:
    """Write a policy as an ONNX model, which runs without torch or Imitate.

    The model is kept only if it acts in onnxruntime as the policy does.

    Args:
        policy: A file that `imitate train` or `imitate finetune` wrote.
        file: The model to write. Its name ends in .onnx.
        overwrite: Replace the model if it exists.
    """
    from imitate.policy.file import read_policy

    policy, file = Path(policy), Path(file)
    require_exists(policy, "policy")
    if file.suffix.lower() != ".onnx":
        raise InputError(f"{file} does not end in .onnx. Run: imitate export POLICY FILE.onnx")
    header, tensors = read_policy(policy)
    base = header.settings.get("base") if header.kind == "corrected" else None
    if (kind := base.get("kind") if isinstance(base, dict) else header.kind) != "network":
        raise InputError(
            f"{policy} is a {kind} policy, but only a network can be exported. Make "
            "demonstrations from it with `imitate multiply`, then `imitate train` on those."
        )
    require_writable(file, overwrite=overwrite)
    try:
        from imitate.policy.export import to_onnx
        from imitate.policy.export_check import check
    except ModuleNotFoundError as error:
        raise UnavailableError(
            f"exporting needs the package {error.name}. In your clone of Imitate, run: "
            "pip install '.[onnx]'"
        ) from None
    from imitate.policy.corrected_file import unstack
    from imitate.policy.stored import restore_network

    try:
        stack = unstack(header, tensors)
        network = restore_network(stack.base, stack.tensors)
        model = to_onnx(network, stack.layers)
        agreement = check(network, model, stack.layers)
    except InputError as error:
        raise InputError(f"{policy}: {error}") from error.__cause__
    write_bytes(file, model)
    return Export(
        model=str(file),
        bytes=len(model),
        observations={name: str(feature) for name, feature in header.spec.observations.items()},
        action=str(header.spec.action),
        rate=header.spec.rate,
        actions_checked=agreement.actions,
        ties=agreement.ties,
        max_error=agreement.max_error,
    )
