"""Everything about a network that is not a learned number."""

from dataclasses import dataclass

from imitate.core.errors import InputError, require_between
from imitate.policy.inputs import Input

LIMITS = {"history": 64, "chunk": 256, "execute": 256, "width": 4096, "depth": 16, "components": 64}


@dataclass(frozen=True)
class Architecture:
    inputs: tuple[Input, ...]
    differences: tuple[tuple[int, int], ...]
    """Pairs of positions in `inputs`, whose difference the network sees as well."""
    history: int
    """Observations seen at once, the latest last."""
    chunk: int
    """Actions predicted at once."""
    execute: int
    """Actions taken from each chunk before predicting again."""
    width: int
    depth: int
    head: str
    components: int
    """In the mixture head."""
    classes: tuple[tuple[float, ...], ...]
    """For each component of the action, the sorted values it can take; none if it is continuous."""

    def __post_init__(self) -> None:
        for name, limit in LIMITS.items():
            require_between(name, getattr(self, name), 1, limit)
        if self.execute > self.chunk:
            raise InputError(
                f"execute is {self.execute}, but a chunk has only {self.chunk} actions. Lower "
                "--execute, or raise --chunk."
            )

    @property
    def continuous_columns(self) -> list[int]:
        return [column for column, values in enumerate(self.classes) if not values]

    @property
    def class_columns(self) -> list[int]:
        return [column for column, values in enumerate(self.classes) if values]
