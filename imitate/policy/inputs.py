"""Which observations, and which of their columns, a policy reads."""

import re
from dataclasses import dataclass

from imitate.core.columns import parse_columns
from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.core.spec import Spec


@dataclass(frozen=True)
class Input:
    """The components `start:stop` of an observation, flattened."""

    name: str
    start: int
    stop: int

    @property
    def columns(self) -> slice:
        return slice(self.start, self.stop)

    def component_names(self) -> list[str]:
        return [f"{self.name}[{column}]" for column in range(self.start, self.stop)]

    def text(self, spec: Spec) -> str:
        whole = self.stop - self.start == spec.observations[self.name].size
        return self.name if whole else f"{self.name}[{self.start}:{self.stop}]"


def choose_inputs(spec: Spec, text: str | None) -> tuple[Input, ...]:
    """The inputs that `--obs` names, such as "goal,state[0:2]"; without it, all but the images."""
    images = [name for name, feature in spec.observations.items() if feature.kind == "image"]
    others = [name for name, f in spec.observations.items() if name not in images and f.size]
    if not others:
        raise InputError(
            f"the only observations are images ({', '.join(images)}), which policies cannot read. "
            "Record the robot's state as well."
        )
    if text is None and images:
        log.info(f"left out   {', '.join(images)}: policies cannot read images")
    items = others if text is None else _split(text, spec)
    inputs = tuple(dict.fromkeys(_parse(spec, item) for item in items))
    if not inputs:
        raise InputError(f"--obs names nothing. Choose from: {', '.join(others)}.")
    if image := next((chosen.name for chosen in inputs if chosen.name in images), None):
        raise InputError(
            f"'{image}' is an image, which policies cannot read. Train on the rest with --obs "
            f"{','.join(others)}"
        )
    return inputs


def _split(text: str, spec: Spec) -> list[str]:
    """At commas, except those within an observation's own name."""
    names = "".join(f"{re.escape(name)}|" for name in spec.observations if "," in name)
    return [item.strip() for item in re.findall(f"(?:{names}[^,])+", text) if item.strip()]


def _parse(spec: Spec, item: str) -> Input:
    name, columns = parse_columns(item, spec.observations, "observation")
    return Input(name, columns.start, columns.stop)
