import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from imitate.core.process import stop_requests


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_only_asks_to_stop_and_its_handler_comes_back(number):
    before = signal.getsignal(number)
    with stop_requests() as stop:
        assert not stop.is_set()
        signal.raise_signal(number)
        assert stop.is_set()
    assert signal.getsignal(number) == before


def test_commands_can_run_outside_the_main_thread():
    def work():
        with stop_requests() as stop:
            return stop.is_set()

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(work).result() is False
