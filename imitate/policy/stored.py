"""Networks in policy files: the kind "network"."""

import functools
from pathlib import Path

import torch

from imitate.core import schema
from imitate.core.errors import InputError
from imitate.core.spec import Arrays
from imitate.policy.architecture import Architecture
from imitate.policy.chunk_actor import ChunkActor
from imitate.policy.file import Header, Origin, write_policy
from imitate.policy.migration import from_version_1
from imitate.policy.network import Network
from imitate.policy.policy import ActorMaker


def save(path: Path, network: Network, origin: Origin) -> None:
    header = Header("network", network.spec, schema.plain(network.architecture), origin)
    tensors = {name: t.cpu().contiguous().numpy() for name, t in network.state_dict().items()}
    write_policy(path, header, tensors)


def restore(header: Header, tensors: Arrays) -> ActorMaker:
    return functools.partial(ChunkActor, restore_network(header, tensors))


def restore_network(header: Header, tensors: Arrays) -> Network:
    architecture = schema.parse(Architecture, header.settings, "its settings")
    try:
        if header.format_version == 1:
            tensors = from_version_1(tensors, architecture)
        # Building a network draws random weights, which must not disturb the caller's stream.
        with torch.random.fork_rng(devices=[]):
            network = Network(header.spec, architecture)
        network.load_state_dict({name: torch.tensor(values) for name, values in tensors.items()})
    except (RuntimeError, LookupError, ValueError) as error:
        raise InputError(
            f"its weights and settings disagree ({str(error).splitlines()[-1].strip()}). Copy it "
            "again, or train anew."
        ) from None
    return network.eval()
