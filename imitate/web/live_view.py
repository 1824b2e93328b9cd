"""The pictures in the page: a large one for the person, and those that are recorded."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from imitate.core.env import Env, Snapshot, Start
from imitate.core.errors import UnavailableError
from imitate.core.progress import log
from imitate.core.spec import Array
from imitate.envs.cameras import picture
from imitate.web.console import Console

SIZE = (400, 400)
VIEW = ""
"""The name of the large picture, which no observation can have."""


def large_picture(env: Env, camera: str | None) -> Array:
    return picture(env, 0, camera, SIZE) if camera else env.render(0)


class LiveView:
    """Our own simulators are drawn in a thread, from the state restored into a spare world, so
    that a slow picture delays no step. Any other Env can only draw itself, between its steps."""

    def __init__(self, env: Env, make: Callable[[int], Env], console: Console) -> None:
        self._console, self._features = console, env.spec.observations
        self._is_spare = hasattr(env, "rules")
        self._world = make(1) if self._is_spare else env
        if self._is_spare:
            with suppress(UnavailableError):
                self._world.render(0)  # Starting OpenGL later would stall the first steps.
        self._thread = ThreadPoolExecutor(1, "view")
        self._drawing: Future[None] | None = None
        self._shown: Snapshot | None = None
        self._camera: str | None = None
        self.notice = ""
        """Why there is no large picture."""

    def update(self, now: Snapshot, camera: str | None) -> None:
        """Begin to show the world as it stands, unless the page or the thread is not ready."""
        if self._drawing:
            if not self._drawing.done():
                return
            self._drawing.result()
        is_new = now is not self._shown or camera != self._camera
        if is_new and self._console.wants_pictures:
            self._shown, self._camera = now, camera
            if self._is_spare:
                self._drawing = self._thread.submit(self._show, now, camera)
            else:
                self._show(now, camera)

    def close(self) -> None:
        self._thread.shutdown()
        if self._is_spare:
            self._world.close()

    def _show(self, now: Snapshot, camera: str | None) -> None:
        pictures = {
            name: now.observations[name][0]
            for name, feature in self._features.items()
            if feature.kind == "image" and feature.shape[2:] in ((), (1,), (3,))
        }
        if not self.notice:
            if self._is_spare and now.states:
                state = {name: rows[0] for name, rows in now.states.items()}
                self._world.reset(np.array([0]), [Start(0, state)])
            try:
                pictures = {VIEW: large_picture(self._world, camera), **pictures}
            except UnavailableError as error:
                self.notice = str(error)
                log.warning(f"there is no live view: {error}")
        self._console.show_pictures(pictures)
