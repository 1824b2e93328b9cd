import queue
import threading
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from imitate.core.env import Start
from imitate.envs.cameras import with_cameras
from imitate.envs.catalogue import find_task
from imitate.web.live_view import VIEW, LiveView, large_picture

WORLD = np.array([0])


@pytest.mark.parametrize(
    ("name", "camera"), [("arm-insert", "wrist"), ("fetch-push", None), ("adroit-door", None)]
)
def test_the_picture_is_of_the_moment_asked_for_and_steps_do_not_wait_for_it(opengl, name, camera):
    task, shown, free = find_task(name), queue.Queue(), threading.Event()
    page = SimpleNamespace(
        wants_pictures=True, show_pictures=lambda p: shown.put((free.wait(60), p))
    )
    with (
        closing(with_cameras(task.make(1), ["front"], (32, 32))) as env,
        closing(LiveView(env, task.make, page)) as view,
    ):
        action = np.ones((1, *env.spec.action.shape))
        env.reset(WORLD, [Start(7)])
        now = env.step(WORLD, action).after
        expected = large_picture(env, camera)
        view.update(now, camera)
        for _ in range(3):
            view.update(env.step(WORLD, action).after, camera)
        free.set()
        was_freed, pictures = shown.get(timeout=60)
    assert was_freed
    assert np.array_equal(pictures[VIEW], expected)
    assert np.array_equal(pictures["front"], now.observations["front"][0])
