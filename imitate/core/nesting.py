"""Nested observations, as Gymnasium gives them, under the flat names that a Spec uses."""

from collections.abc import Mapping
from typing import Any

from imitate.core.spec import SINGLE_OBSERVATION


def leaves(nest: Any, path: tuple[str, ...] = ()) -> dict[str, Any]:
    """The values in dicts and tuples, named by their keys and positions joined with "/"."""
    if not isinstance(nest, Mapping | tuple):
        return {"/".join(path) or SINGLE_OBSERVATION: nest}
    children = nest.items() if isinstance(nest, Mapping) else enumerate(nest)
    return {
        name: leaf
        for key, child in children
        for name, leaf in leaves(child, (*path, str(key))).items()
    }
