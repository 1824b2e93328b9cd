"""Which observations, and which of their columns, a policy reads."""

import re
from collections.abc import Iterable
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

    def is_within(self, inputs: Iterable["Input"]) -> bool:
        named = (chosen for chosen in inputs if chosen.name == self.name)
        return any(chosen.start <= self.start and self.stop <= chosen.stop for chosen in named)

    def component_names(self) -> list[str]:
        return [f"{self.name}[{column}]" for column in range(self.start, self.stop)]

    def text(self, spec: Spec) -> str:
        whole = self.stop - self.start == spec.observations[self.name].size
        return self.name if whole else f"{self.name}[{self.start}:{self.stop}]"


def choose_inputs(spec: Spec, text: str | None, *, cameras: bool = True) -> tuple[Input, ...]:
    """The inputs that `--obs` names, such as "img,state[0:2]", less any unwanted `cameras`.

    Without it, all of them; but a policy with cameras is meant for a robot, so it is not given
    what only a simulator knows.
    """
    features = {name: feature for name, feature in spec.observations.items() if feature.size}
    images = [name for name, feature in features.items() if feature.kind == "image"]
    inputs = [_parse(spec, item) for item in (features if text is None else _split(text, spec))]
    if not inputs:
        raise InputError(f"--obs names nothing. Choose from: {', '.join(features)}.")
    for chosen in inputs:
        if chosen.name in images and chosen.text(spec) != chosen.name:
            raise InputError(f"'{chosen.name}' is an image, which has no columns. Name it whole.")
    if not cameras:
        inputs = [chosen for chosen in inputs if chosen.name not in images]
        if not inputs:
            raise InputError("there is nothing to see but cameras. Leave out --encoder none.")
    elif text is None and images:
        secrets = [n for n, f in features.items() if f.source == "simulator" and n not in images]
        inputs = [chosen for chosen in inputs if chosen.name not in secrets]
        if secrets:
            log.info(
                f"left out   {', '.join(secrets)}: known only to a simulator (--encoder none uses "
                "them in place of the cameras)"
            )
    return tuple(dict.fromkeys(inputs))


def _split(text: str, spec: Spec) -> list[str]:
    """At commas, except those within an observation's own name."""
    names = "".join(f"{re.escape(name)}|" for name in spec.observations if "," in name)
    return [item.strip() for item in re.findall(f"(?:{names}[^,])+", text) if item.strip()]


def _parse(spec: Spec, item: str) -> Input:
    name, columns = parse_columns(item, spec.observations, "observation")
    return Input(name, columns.start, columns.stop)
