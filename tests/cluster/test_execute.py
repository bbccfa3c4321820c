import errno
import os
import threading
import time
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from saliflow.cluster import tasks
from saliflow.cluster.connect import local_client
from saliflow.cluster.execute import WorkerCrashError, execute, run_job
from saliflow.cluster.pool import open_pool
from saliflow.cluster.tasks import report, result_of, task
from saliflow.core.errors import StoreUnavailableError


def total(tree):
    """Sums a nested list, with a task for each number and a job for each list."""
    return sum((yield [total(each) if isinstance(each, list) else task(abs, each) for each in tree]))


def flatten(tree):
    return [leaf for each in tree for leaf in (flatten(each) if isinstance(each, list) else [each])]


@given(st.lists(st.recursive(st.integers(0, 9), st.lists, max_leaves=20)), st.integers(1, 4))
def test_nested_jobs_get_their_results(tree, workers):
    with open_pool(workers=workers) as pool:
        assert run_job(total(tree), pool) == sum(flatten(tree))


def test_failure_reaches_its_own_job_only():
    with open_pool(workers=2) as pool:
        outcomes = {each.index: each for each in execute(map(total, [[1, [2, "x"]], [3, 4]]), pool)}
    assert isinstance(outcomes[0].error, TypeError) and outcomes[1].value == 7


def test_short_tasks_travel_together_and_fail_alone(monkeypatch):
    odd = {50: task(abs, "x"), 51: task(abs, None), 120: task(os._exit, 1), 160: task(time.sleep, 0.4)}
    jobs = (result_of(odd.get(number, task(abs, number))) for number in range(200))
    with local_client(1) as client, open_pool(client) as pool:
        monkeypatch.setattr(client, "submit", submit := Mock(wraps=client.submit))
        outcomes = sorted(execute(jobs, pool, count=200), key=lambda each: each.index)
    assert [each.value for each in outcomes] == [None if number in odd else number for number in range(200)]
    errors = {each.index: type(each.error) for each in outcomes if each.error}
    assert errors == {50: TypeError, 51: TypeError, 120: WorkerCrashError}
    assert submit.call_count < 120


def test_jobs_are_started_only_as_room_frees_up():
    started = []

    def jobs():
        for number in range(10**9):
            started.append(number)
            yield total([number])

    with open_pool(workers=2) as pool:
        next(execute(jobs(), pool))
    assert len(started) <= 8


def test_leaving_the_pool_stops_running_tasks():
    running = threading.Event()

    def endless():
        running.set()
        while True:
            time.sleep(0.01)
            report(done=1)

    with open_pool(workers=1) as pool:
        future = pool.submit([(task(endless), 0)], company=1)
        running.wait()
    assert isinstance(future.exception(), tasks.TaskCancelledError)


def test_progress_extrapolates_from_the_jobs_seen():
    with open_pool(workers=1) as pool:
        outcomes = execute((result_of(task(report, done=10, expected=10)) for _ in range(50)), pool, count=50)
        next(outcomes)
        assert pool.progress.total == 500


def test_storage_that_stays_down_ends_the_whole_run(monkeypatch):
    monkeypatch.setattr(tasks, "STORAGE_PAUSES", (0, 0))
    calls = []

    def write():
        calls.append(1)
        raise OSError(errno.EIO, "Input/output error")

    with open_pool(workers=1) as pool, pytest.raises(StoreUnavailableError, match="Input/output error"):
        list(execute((result_of(task(write)) for _ in range(1000)), pool))
    assert 3 <= len(calls) <= 9
