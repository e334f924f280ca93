"""Bulk work stands aside for the calls that someone waits for."""

import threading
from contextlib import nullcontext

import pytest

from snowsift.system import priority
from tests.support import eventually


@pytest.mark.parametrize(("patience", "expected"), [(3600, "ubc"), (0, "bcu")])
def test_an_urgent_call_gets_the_lock_first_unless_others_have_waited_too_long(patience, expected):
    lock, order, threads = priority.Lock(patience), [], []

    def take(name):
        with priority.urgent() if name == "u" else nullcontext(), lock:
            order.append(name)

    with lock:
        for name in "bcu":
            threads.append(threading.Thread(target=take, args=name))
            threads[-1].start()
            eventually(lambda: len(lock._waiting) == len(threads))
    for thread in threads:
        thread.join()
    assert "".join(order) == expected


def test_bulk_work_takes_smaller_steps_only_while_urgent_calls_keep_coming(monkeypatch):
    with priority.urgent():
        pass
    assert priority.step_size(400) == 100
    monkeypatch.setattr(priority, "RECENT_SECONDS", 0)
    assert priority.step_size(400) == 400
