"""Parts that are found by name, ours or another package's."""

import pkgutil
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Generic, TypeVar

from imitate.core.errors import unknown

Part = TypeVar("Part")


@dataclass(frozen=True)
class Plugins(Generic[Part]):
    """The built-in parts of one kind, and those in the entry-point group `imitate.<kind>s`.

    Files hold only these names, so opening one never imports code that the file chose.
    """

    kind: str
    built_in: dict[str, str]
    """Name to "module:attribute", imported only when asked for."""

    def targets(self) -> dict[str, str]:
        installed = entry_points(group=f"imitate.{self.kind}s")
        return {point.name: point.value for point in installed} | self.built_in

    def load(self, name: str) -> Part:
        targets = self.built_in if name in self.built_in else self.targets()
        if name not in targets:
            raise unknown(self.kind, name, targets)
        return pkgutil.resolve_name(targets[name])
