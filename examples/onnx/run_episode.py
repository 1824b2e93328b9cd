"""Runs a model from `imitate export`, with neither torch nor Imitate."""

import numpy as np
import onnxruntime


def run_episode(path, observe, move, steps):
    """`observe()` returns a dict of arrays, and `move(action)` returns when the step is over."""
    session = onnxruntime.InferenceSession(path)
    *sensors, slot = session.get_inputs()
    memory = np.zeros((1, slot.shape[1]), np.float32)
    for _ in range(steps):
        observation = observe()
        batch = {sensor.name: np.array([observation[sensor.name]]) for sensor in sensors}
        action, memory, valid = session.run(None, batch | {slot.name: memory})
        if not valid[0]:
            raise ValueError("an observation holds NaN or infinity")
        move(action[0])
