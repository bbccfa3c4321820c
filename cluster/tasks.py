"""Tasks and jobs, and what a running task may ask of whatever runs it."""

import errno
import time
from collections.abc import Callable, Generator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

from saliflow.core.errors import StoreUnavailableError
from saliflow.core.redact import redact

T = TypeVar("T")

REPORT_EVERY = 0.5  # seconds
BUNDLE_SECONDS = 0.3
"""Tasks shorter than this go to a cluster together, since a trip through its scheduler costs milliseconds."""
STORAGE_PAUSES = (1, 2, 4, 8, 15, 30)  # seconds between tries while storage fails
_PASSING_ERRNOS = {errno.EIO, errno.EBUSY, errno.ESTALE, errno.ETIMEDOUT, errno.EAGAIN, 121}  # s3fs uses 121
_PASSING_MODULES = ("botocore", "aiobotocore", "aiohttp")


@dataclass(frozen=True)
class Task:
    """A call that can be pickled, and repeated without harm."""

    call: partial[Any]
    on_client: bool = False
    """It touches a file or a secret that only the client has."""

    @property
    def name(self) -> str:
        return getattr(self.call.func, "__name__", "task").strip("_")


def task(function: Callable[..., Any], *args: Any, on_client: bool = False, **kwargs: Any) -> Task:
    return Task(partial(function, *args, **kwargs), on_client)


Job = Generator[Sequence["Task | Job[Any]"], list[Any], T]
"""A task graph that unfolds as it runs, since a video's shards are not known until it has been probed.

It yields tasks and other jobs that can run side by side, and is sent their results when all have ended.
If one failed, its exception is raised at the `yield` instead. Its own code runs on the client: keep it light.
"""


def result_of(single: Task) -> Job[Any]:
    """A job of one task: `value = yield from result_of(task(...))`."""
    (value,) = yield [single]
    return value


class TaskCancelledError(Exception):
    """Raised within a task whose run has been stopped."""


@dataclass
class Reporter:
    """A running task's line to the client."""

    send: Callable[[int, int], None]
    """Takes frames newly done and newly expected. Raises `TaskCancelledError` once the run has stopped."""
    threads: int = 1
    done: int = 0
    expected: int = 0
    sent_at: float = 0.0


_reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)


def report(*, done: int = 0, expected: int = 0) -> None:
    """Count frames for the progress bar, and give Ctrl-C a place to stop. Cheap enough to call every frame."""
    if (reporter := _reporter.get()) is None:
        return
    reporter.done += done
    reporter.expected += expected
    if (now := time.monotonic()) - reporter.sent_at > REPORT_EVERY:
        reporter.send(reporter.done, reporter.expected)
        reporter.done, reporter.expected, reporter.sent_at = 0, 0, now


def spare_threads() -> int:
    """How many threads the running task may give a decoder: more than one only if cores would lie idle."""
    return reporter.threads if (reporter := _reporter.get()) else 1


class Performed(NamedTuple):
    value: Any
    seconds: float
    done: int
    """Frames that have yet to be counted, as are `expected`."""
    expected: int


def perform_bundle(
    bundle: Sequence[tuple[Task, int]], send: Callable[[int, int, int], None], threads: int
) -> list[Performed]:
    """Run tasks, each for its job, until the time is up or one fails. Only the first one's failure is raised."""
    performed: list[Performed] = []
    for each, job in bundle:
        try:
            performed.append(perform(each.call, partial(send, job), threads))
        except Exception:
            if performed:
                break
            raise
        if sum(done.seconds for done in performed) > BUNDLE_SECONDS:
            break
    return performed


def perform(call: Callable[[], Any], send: Callable[[int, int], None], threads: int) -> Performed:
    """Run a task, waiting out storage that fails for a while."""
    started = time.monotonic()
    reporter = Reporter(send, threads, sent_at=started)
    token = _reporter.set(reporter)
    try:
        pauses = iter(STORAGE_PAUSES)
        while True:
            try:
                return Performed(call(), time.monotonic() - started, reporter.done, reporter.expected)
            except Exception as error:
                if not _may_pass(error):
                    raise
                if (pause := next(pauses, None)) is None:
                    raise StoreUnavailableError(
                        f"storage has been failing for {sum(STORAGE_PAUSES)} s ({redact(str(error))}). "
                        "Finished work is kept: run this again when it is back."
                    ) from None
            for _ in range(round(pause / REPORT_EVERY)):
                time.sleep(REPORT_EVERY)
                report()
    finally:
        _reporter.reset(token)


def _may_pass(error: Exception) -> bool:
    if type(error).__module__.startswith(_PASSING_MODULES):
        return "Credentials" not in type(error).__name__
    return (
        isinstance(error, ConnectionError | TimeoutError) or getattr(error, "errno", None) in _PASSING_ERRNOS
    )
