"""Running jobs on a pool, with a bounded number of tasks in flight."""

import math
import queue
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from saliflow.cluster.pool import Pool
from saliflow.cluster.tasks import BUNDLE_SECONDS, Job, Performed, Task
from saliflow.core.errors import ClusterError, InputError, SaliflowError, StoreUnavailableError
from saliflow.core.redact import redact

T = TypeVar("T")

FATAL = (ClusterError, StoreUnavailableError)
"""Errors after which no other job would fare better. They end the run instead of reaching their job."""
_LARGEST_BUNDLE = 8


class WorkerCrashError(InputError):
    """A task killed its worker, also when it ran alone."""


@dataclass(frozen=True)
class Outcome(Generic[T]):
    """How the job at `index` ended."""

    index: int
    value: T | None = None
    error: Exception | None = None

    def result(self) -> T:
        if self.error:
            raise self.error
        return self.value  # type: ignore[return-value]


def explain(error: Exception, address: str) -> str:
    """One line about a failed input that names it, whatever was raised."""
    text = str(error) if isinstance(error, SaliflowError) else f"{type(error).__name__}: {error}"
    return redact(text if address in text else f"{address}: {text}")


@dataclass
class _Node:
    """A job that waits for what it last yielded."""

    job: Job[Any]
    index: int
    parent: "_Node | None" = None
    place: int = 0
    results: list[Any] = field(default_factory=list)
    waiting: int = 0
    error: Exception | None = None


@dataclass(frozen=True)
class _Entry:
    task: Task
    node: _Node
    place: int
    alone: bool = False


def execute(jobs: Iterable[Job[T]], pool: Pool, *, count: int | None = None) -> Iterator[Outcome[T]]:
    """Outcomes as jobs end. Jobs are started only as room frees up, so there may be any number of them.

    A job that fails does not stop the others. `count` is the number of jobs, for the progress bar.
    """
    pool.progress.jobs += count or 0
    return _Run(pool).outcomes(enumerate(jobs))


def run_job(job: Job[T], pool: Pool) -> T:
    """One job's value, or its exception."""
    (outcome,) = execute([job], pool, count=1)
    return outcome.result()


class _Run:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.ready: deque[_Entry] = deque()
        self.suspects: deque[_Entry] = deque()
        self.flying: dict[Any, list[_Entry]] = {}
        self.bundle_size = 1
        self.landed: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.ended: deque[Outcome[Any]] = deque()

    def outcomes(self, jobs: Iterator[tuple[int, Job[Any]]]) -> Iterator[Outcome[Any]]:
        while True:
            self._fill(jobs)
            while self.ended:
                self.pool.progress.finish(self.ended[0].index)
                yield self.ended.popleft()
            if not self.flying:
                return
            try:
                self._land(self.landed.get(timeout=1))
            except queue.Empty:
                self.pool.check_health()

    def _fill(self, jobs: Iterator[tuple[int, Job[Any]]]) -> None:
        # A crash takes its worker's other tasks with it, so each of them gets a turn alone.
        if self.suspects or any(bundle[0].alone for bundle in self.flying.values()):
            if not self.flying:
                self._submit([self.suspects.popleft()], company=1)
            return
        # With a task queued behind each running one, no worker waits for the client.
        room = (3 if self.pool.remote else 2) * self.pool.slots - len(self.flying)
        size = self.bundle_size if self.pool.remote and self.pool.has_jobs_to_spare else 1
        while len(self.ready) < room * size and (started := next(jobs, None)):
            self._advance(_Node(started[1], started[0]), None)
        company = len(self.flying) + len(self.ready)
        while room > 0 and self.ready:
            self._submit(self._take(min(size, math.ceil(len(self.ready) / room))), company)
            room -= 1

    def _take(self, most: int) -> list[_Entry]:
        """The next tasks, as far as they run in the same place."""
        bundle = [self.ready.popleft()]
        while len(bundle) < most and self.ready[0].task.on_client == bundle[0].task.on_client:
            bundle.append(self.ready.popleft())
        return bundle

    def _submit(self, bundle: list[_Entry], company: int) -> None:
        future = self.pool.submit([(entry.task, entry.node.index) for entry in bundle], company=company)
        self.flying[future] = bundle
        future.add_done_callback(self.landed.put)

    def _land(self, future: Any) -> None:
        bundle = self.flying.pop(future)
        try:
            performed: list[Performed] = future.result()
        except FATAL:
            raise
        except Exception as error:
            self.pool.check_health()
            self._fail(bundle, error)
            return
        self.ready.extendleft(reversed(bundle[len(performed) :]))
        longest = max(each.seconds for each in performed)
        self.bundle_size = int(min(_LARGEST_BUNDLE, max(1, BUNDLE_SECONDS / max(longest, 1e-3))))
        for entry, each in zip(bundle, performed, strict=False):
            self.pool.progress.count(entry.node.index, each.done, each.expected)
            self._deliver(entry.node, entry.place, each.value, None)

    def _fail(self, bundle: list[_Entry], error: Exception) -> None:
        first, *untried = bundle
        if type(error).__name__ != "KilledWorker":
            self.ready.extendleft(reversed(untried))
            self._deliver(first.node, first.place, None, error)
        elif first.alone:
            crash = WorkerCrashError("reading it crashed the worker's process, or used up its memory")
            self._deliver(first.node, first.place, None, crash)
        else:
            self.suspects.extend(replace(entry, alone=True) for entry in bundle)

    def _deliver(self, node: _Node, place: int, value: Any, error: Exception | None) -> None:
        node.results[place], node.error = value, node.error or error
        node.waiting -= 1
        if not node.waiting:
            self._advance(node, node.results)

    def _advance(self, node: _Node, results: Any) -> None:
        error, node.error = node.error, None
        try:
            steps = node.job.throw(error) if error else node.job.send(results)
        except StopIteration as stop:
            self._end(node, stop.value, None)
        except FATAL:
            raise
        except Exception as failure:
            self._end(node, None, failure)
        else:
            node.results, node.waiting = [None] * len(steps), len(steps)
            if not steps:
                self._advance(node, [])
            for place, step in enumerate(steps):
                if isinstance(step, Task):
                    self.ready.append(_Entry(step, node, place))
                else:
                    self._advance(_Node(step, node.index, node, place), None)

    def _end(self, node: _Node, value: Any, error: Exception | None) -> None:
        if node.parent:
            self._deliver(node.parent, node.place, value, error)
        else:
            self.ended.append(Outcome(node.index, value, error))
