"""Where the person looks from, which decides both the large picture and what "left" means."""

import math
from itertools import cycle

from imitate.core.env import Env
from imitate.core.spec import Array


class Viewpoint:
    """The task's own view or, in one of our simulators, any camera of its model."""

    def __init__(self, env: Env) -> None:
        self._rules = getattr(env, "rules", None)
        self._cameras: dict[str, Array] = {}
        if self._rules and (model := self._rules.batch.model).ncam:
            axes = self._rules.batch.bind("cam_xmat")[0]
            self._cameras = {model.camera(i).name: axes[i] for i in range(model.ncam)}
            self._cameras.pop("", None)
        self.has_cameras = bool(self._cameras)
        self.camera: str | None = None
        self._order = cycle([*self._cameras, None])

    def switch(self) -> None:
        self.camera = next(self._order)

    def azimuth(self) -> float:
        """Degrees anticlockwise from the world's x to the level direction that is "away"."""
        if self.camera not in self._cameras:
            return self._rules.view.azimuth if self._rules else 0.0
        # From the picture's right, since a camera on a wrist may look straight down.
        right = self._cameras[self.camera].reshape(3, 3)[:, 0]
        return math.degrees(math.atan2(right[0], -right[1]))
