"""What a running task may ask of whatever runs it: to count its frames, to be stopped, and for spare threads."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from saliflow.cluster.checks import pass_checks

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

REPORT_EVERY = 0.5  # seconds
ANNOTATION = "saliflow"
"""A run marks its tasks with the topic for their progress, and with the checks that a worker must have passed."""


class TaskCancelledError(Exception):
    """Raised within a task whose run has been stopped."""


@dataclass
class Reporter:
    """A thread's line to the client."""

    send: Callable[[int, int], None]
    """Takes frames newly done and newly expected. Raises `TaskCancelledError` once the run has stopped."""
    spare_threads: Callable[[], int] = lambda: 1
    done: int = 0
    expected: int = 0
    sent_at: float = 0.0

    def flush(self) -> None:
        self.send(self.done, self.expected)
        self.done, self.expected, self.sent_at = 0, 0, time.monotonic()


class _Thread(threading.local):
    reporter: Reporter | None = None


_thread = _Thread()


def report_to(reporter: Reporter | None) -> None:
    _thread.reporter = reporter


def report(*, done: int = 0, expected: int = 0) -> None:
    """Count frames for the progress bar, and give Ctrl-C a place to stop. Cheap enough to call every frame."""
    if reporter := _thread.reporter:
        reporter.done += done
        reporter.expected += expected
        if time.monotonic() - reporter.sent_at > REPORT_EVERY:
            reporter.flush()


def spare_threads() -> int:
    """How many threads the running task may give a decoder: more than one only if cores would lie idle."""
    return _thread.reporter.spare_threads() if _thread.reporter else 1


@contextmanager
def running_task() -> Iterator[None]:
    own = None if _thread.reporter else _worker_reporter()
    report_to(own or _thread.reporter)
    try:
        with single_threaded_libraries:
            yield
        if _thread.reporter:
            _thread.reporter.flush()
    finally:
        report_to(None if own else _thread.reporter)


def worker_task() -> Any:
    """The state of the task that this thread runs for a Dask worker, or None."""
    try:
        worker = sys.modules["distributed"].get_worker()
        return worker.state.tasks[worker.get_current_task()]
    except (KeyError, ValueError, AttributeError):
        return None


def _worker_reporter() -> Reporter | None:
    if (state := worker_task()) is None:
        return None
    worker = sys.modules["distributed"].get_worker()
    topic, checks = (state.annotations or {}).get(ANNOTATION, (None, ()))
    pass_checks(checks, worker.address)

    def send(done: int, expected: int) -> None:
        if state.state in ("cancelled", "released", "forgotten"):
            raise TaskCancelledError
        if topic and (done or expected):
            worker.log_event(topic, (done, expected))

    return Reporter(send, sent_at=time.monotonic())


@cache
def _native_pools() -> "ThreadpoolController":
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _SingleThreadedLibraries:
    """While anyone is inside, OpenCV and BLAS keep to the calling thread: the cores belong to the tasks."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        import cv2

        with self._lock:
            if not self._users:
                self._opencv_threads = cv2.getNumThreads()
                cv2.setNumThreads(1)
                self._limits = _native_pools().limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        import cv2

        with self._lock:
            self._users -= 1
            if not self._users:
                cv2.setNumThreads(self._opencv_threads)
                self._limits.restore_original_limits()


single_threaded_libraries = _SingleThreadedLibraries()
