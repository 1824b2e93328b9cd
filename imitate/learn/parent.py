"""The policy that `--init` continues from, and the settings and architecture that it hands down."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from imitate.core import schema
from imitate.core.errors import InputError
from imitate.core.files import reading, require_exists
from imitate.core.spec import Arrays, Spec, conflicts
from imitate.learn.demonstrations import Demonstrations
from imitate.learn.settings import NO_ENCODER, TrainSettings
from imitate.learn.task_conditioning import offers, usual_name
from imitate.policy.architecture import Architecture
from imitate.policy.condition import CONDITION, without_condition
from imitate.policy.file import Ancestor, Header, Origin, read_policy
from imitate.policy.inputs import Input

PINNED = re.compile(r"(?P<path>.+)#(?P<digits>[0-9a-f]{12})")
"""How settings name a parent, so that a run is never repeated from a file that has changed."""
FIXED = ("trunk", "width", "depth")
"""With any of these changed, no weight would fit."""

Design = Callable[[TrainSettings, Demonstrations], Architecture]


@dataclass(frozen=True)
class Parent:
    path: Path
    sha256: str
    header: Header
    tensors: Arrays
    architecture: Architecture

    def passed_on(self, origin: Origin) -> Origin:
        learned = tuple(dict.fromkeys([*self.header.origin.learned, *origin.learned]))
        return replace(origin, learned=learned, parent=Ancestor(self.path.name, self.sha256))

    def pinned(self, folder: Path = Path()) -> str:
        return f"{folder / self.path.name}#{self.sha256[:12]}"

    def require_honoured(self, given: TrainSettings) -> None:
        for name in FIXED:
            asked, own = getattr(given, name), getattr(self.architecture, name)
            if asked not in (None, own):
                raise InputError(
                    f"{name} is {asked}, but that of {self.path} is {own}, so its weights would "
                    f"not fit. Leave out --{name}, or leave out --init."
                )

    def observing(
        self, given: TrainSettings, specs: Sequence[Spec], shown: Sequence[str | None]
    ) -> TrainSettings:
        """What to read of datasets that have these `specs`, and have `shown` these tasks.

        It is what the parent read, unless they lack some of that or show only another task.
        """
        spec, shape = without_condition(self.header.spec), self.architecture
        if shape.cameras:
            given = replace(given, image_size=given.image_size or shape.image_size)
        sees = given.encoder.lower() != NO_ENCODER if given.encoder else bool(shape.cameras)
        if given.obs is not None or sees != bool(shape.cameras):
            return given
        is_known = any(map(self.may_be_own, shown))
        if is_known and all(offers(own, spec, name) for own in specs for name in spec.observations):
            vectors = (chosen.text(spec) for chosen in shape.inputs if chosen.name != CONDITION)
            return replace(given, obs=",".join([*shape.cameras, *vectors]))
        if not shape.cameras and any(f.kind != "image" for f in specs[0].observations.values()):
            return replace(given, encoder=NO_ENCODER)
        return given

    def design(self, given: TrainSettings, data: Demonstrations, afresh: Design) -> Architecture:
        """The parent's, but for what is `given`. `afresh` chooses for whatever is new in `data`."""
        old, keeps_actions = self.architecture, self._can_express(data)
        keeps_anchors = (
            keeps_actions
            and given.relative in (None, bool(old.anchors))
            and all(
                self._reads(data, Input(a.observation, a.column, a.column + 1)) for a in old.anchors
            )
        )
        names = [*FIXED, "history", "components"]
        names += ["head"] * (old.head != "softmax")  # The new action may be continuous.
        names += ["encoder", "image_size"] * bool(old.cameras and data.pictures)
        names += ["chunk"] * ((given.execute or 1) <= old.chunk)
        if given.chunk in (None, old.chunk):
            names += ["execute", *["blend"] * (given.execute in (None, old.execute))]
        defaults = {name: getattr(old, name) for name in names if getattr(given, name) is None}
        relative = None if keeps_anchors else given.relative
        new = afresh(replace(given, **defaults, relative=relative), data)
        if keeps_anchors:
            kept = "classes", "action_angles", "action_quaternions", "anchors"
            new = replace(new, **{name: getattr(old, name) for name in kept})
            new = replace(new, head=(given.head or old.head).lower())
        return self._with_features(new, data)

    def may_be_own(self, task: str | None) -> bool:
        """Whether that is its task, as far as either is named."""
        own = self.header.origin.task
        return not (own and task) or usual_name(own) == usual_name(task)

    def _can_express(self, data: Demonstrations) -> bool:
        """Whether the action means what the parent's did, and takes no class that it lacks."""
        own = replace(self.header.spec, observations={}, rate=None)
        return not conflicts(own, data.spec) and all(
            np.isin(data.actions[:, column], np.array(values, np.float32)).all()
            for column, values in enumerate(self.architecture.classes)
            if values
        )

    def _reads(self, data: Demonstrations, part: Input) -> bool:
        """Whether the parent read these columns, and the new network reads them too."""
        is_shared = part.is_within(self.architecture.inputs) and part.is_within(data.inputs)
        return is_shared and offers(data.spec, self.header.spec, part.name)

    def _with_features(self, new: Architecture, data: Demonstrations) -> Architecture:
        """What is made of the inputs that both read stays as it was, whatever `data` suggests."""
        old = self.architecture

        def merged(theirs: tuple[Input, ...], ours: tuple[Input, ...]) -> tuple[Input, ...]:
            kept = (part for part in theirs if self._reads(data, part))
            return (*kept, *(part for part in ours if not self._reads(data, part)))

        places = {
            place: new.inputs.index(chosen)
            for place, chosen in enumerate(old.inputs)
            if chosen in new.inputs and self._reads(data, chosen)
        }
        pairs = [(places[a], places[b]) for a, b in old.differences if {a, b} <= places.keys()]
        pairs += [pair for pair in new.differences if not set(pair) <= set(places.values())]
        bearings = (
            b for b in old.bearings if self._reads(data, b.pose) and self._reads(data, b.robot)
        )
        return replace(
            new,
            differences=tuple(pairs),
            bearings=tuple(dict.fromkeys([*bearings, *new.bearings])),
            angles=merged(old.angles, new.angles),
            quaternions=merged(old.quaternions, new.quaternions),
        )


def read_parent(name: str | Path, wanted_by: str = "--init") -> Parent:
    """From a path, which may be `PINNED`."""
    pin = PINNED.fullmatch(str(name))
    path = Path(pin["path"] if pin else name)
    require_exists(path, "policy")
    header, tensors = read_policy(path)
    if header.kind == "corrected":
        first = header.origin.parent.name if header.origin.parent else "the policy that it corrects"
        raise InputError(
            f"{path} was fine-tuned, and its correction fits only the weights that it has now. "
            f"Give {wanted_by} {first} and fine-tune again afterwards; or `imitate record` this "
            "policy, and train on those episodes."
        )
    if header.kind != "network":
        raise InputError(
            f"{path} is a {header.kind} policy, but only a network has weights to train. "
            f"Give {wanted_by} a policy that `imitate train` wrote."
        )
    with reading(path), path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    if pin and not sha256.startswith(pin["digits"]):
        raise InputError(
            f"{path} has changed since that run began from it. Restore it, or give --init {path} "
            "to begin from it as it is."
        )
    return Parent(path, sha256, header, tensors, schema.parse(Architecture, header.settings, path))
