import subprocess
import sys
import threading

import numpy as np
import pytest

import imitate
from imitate.policy.overlap import Overlap, predicting_beside
from tests.demos import demos_of, steer

WORLD = np.array([0])


@pytest.mark.parametrize("blend", [0, 2])
def test_a_quick_policy_acts_as_it_does_in_simulation(tmp_path, blend):
    demos, path = demos_of(tmp_path / "demos.hdf5", steer), tmp_path / "p.safetensors"
    imitate.train(demos, out=path, updates=5, history=2, chunk=6, execute=3, blend=blend)
    policy = imitate.load_policy(path)
    with predicting_beside(period=60):
        actors = [policy.actor(1, batched=False)]
    actors.append(policy.actor(1))
    assert actors[0]._overlap
    for step, state in enumerate(np.random.default_rng(0).uniform(-1, 1, (16, 1, 2))):
        if step % 8 == 0:
            for actor in actors:
                actor.reset(WORLD, [0])
        live, simulated = (actor.decide(WORLD, {"state": state}).actions for actor in actors)
        np.testing.assert_allclose(live, simulated, atol=1e-5)


def played(slowness, steps):
    """Each action is the step that it is meant for, and the step whose observation it answers."""
    overlap, gates, actions = Overlap(period=1e-9, execute=3), {}, []

    def prepare(step):
        gate = gates[step + slowness] = threading.Event()

        def work():
            gate.wait(step and (0.05 if slowness > 4 else 20))
            return np.array([[[step + ahead, step] for ahead in range(7)]]), np.zeros(0)

        return work

    for step in range(steps):
        if step in gates and overlap._pending:
            gates[step].set()
            overlap._pending.result()
        (chunks, _), position = overlap.at(step, lambda before, step=step: prepare(step))
        actions.append(chunks[0, position])
    for gate in gates.values():
        gate.set()
    return np.transpose(actions).tolist()


def test_the_old_chunk_plays_on_while_a_slow_prediction_is_made():
    meant_for, answered = played(slowness=3, steps=13)
    assert meant_for == list(range(13))
    assert answered == [0] * 6 + [3] * 3 + [6] * 3 + [9]


def test_a_chunk_that_runs_out_is_never_repeated_or_guessed():
    assert played(slowness=50, steps=13)[0] == list(range(13))


def test_a_prediction_that_hangs_does_not_keep_the_program_alive():
    program = """
import threading, numpy as np
from imitate.policy import overlap
overlap.PARTING = 0.01
playing = overlap.Overlap(period=1e-9, execute=1)
playing.at(0, lambda old: lambda: (np.zeros((1, 4, 1)), np.zeros(0)))
playing.at(1, lambda old: threading.Event().wait)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)
