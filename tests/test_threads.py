import threading

import pytest

from stokeslab.core import threads


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 3)


def test_items_are_worked_on_at_once_and_come_back_in_order():
    together = threading.Barrier(3, timeout=30)

    def work(item):
        together.wait()
        return 2 * item

    assert threads.map_on_threads(work, range(6)) == [0, 2, 4, 6, 8, 10]


def test_the_earliest_failure_is_raised_and_ends_the_work():
    together, begun = threading.Barrier(3, timeout=30), []

    def work(item):
        begun.append(item)
        together.wait()
        raise KeyError(item)

    with pytest.raises(KeyError, match="0"):
        threads.map_on_threads(work, range(9))
    assert sorted(begun) == [0, 1, 2]
    assert "stokeslab-work" not in [thread.name for thread in threading.enumerate()]
