"""`imitate.load_policy`"""

from collections.abc import Callable
from pathlib import Path

from imitate.core.errors import InputError
from imitate.core.files import require_exists
from imitate.core.plugins import Plugins
from imitate.core.spec import Arrays
from imitate.policy.file import Header, read_policy
from imitate.policy.policy import ActorMaker, Policy

KINDS: Plugins[Callable[[Header, Arrays], ActorMaker]] = Plugins(
    "policy_kind",
    {
        "network": "imitate.policy.stored:restore",
        "coarse-to-fine": "imitate.coarse_to_fine.stored:restore",
        "corrected": "imitate.commands.load_policy:restore_corrected",
    },
)


def restore_corrected(header: Header, tensors: Arrays) -> ActorMaker:
    """Here, because the policy that it corrects may be of any kind."""
    from imitate.policy.corrected import Corrected
    from imitate.policy.corrected_file import unstack

    stack = unstack(header, tensors)
    base = KINDS.load(stack.base.kind)(stack.base, stack.tensors)
    return Corrected(header.spec, base, stack.layers)


def load_policy(path: str | Path) -> Policy:
    """Load a policy file, to run on the CPU.

    Example:
        policy = imitate.load_policy("policy.safetensors")
        policy.reset()
        action = policy.act(observation)
    """
    path = Path(path)
    require_exists(path, "policy")
    header, tensors = read_policy(path)
    try:
        return Policy(header, KINDS.load(header.kind)(header, tensors))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
