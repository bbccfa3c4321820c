"""Running jobs on a pool, with a bounded number of tasks in flight."""

import queue
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from saliflow.cluster.pool import Pool
from saliflow.cluster.tasks import Job, Task
from saliflow.core.errors import ClusterError, InputError, SaliflowError, StoreUnavailableError
from saliflow.core.redact import redact

T = TypeVar("T")

FATAL = (ClusterError, StoreUnavailableError)
"""Errors after which no other job would fare better. They end the run instead of reaching their job."""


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
        self.flying: dict[Any, _Entry] = {}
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
        if self.suspects or any(entry.alone for entry in self.flying.values()):
            if not self.flying:
                self._submit(self.suspects.popleft(), company=1)
            return
        # With a task queued behind each running one, no worker waits for the client.
        room = (3 if self.pool.remote else 2) * self.pool.slots - len(self.flying)
        while len(self.ready) < room and (started := next(jobs, None)):
            self._advance(_Node(started[1], started[0]), None)
        company = len(self.flying) + len(self.ready)
        for _ in range(min(room, len(self.ready))):
            self._submit(self.ready.popleft(), company)

    def _submit(self, entry: _Entry, company: int) -> None:
        future = self.pool.submit(entry.task, entry.node.index, company=company)
        self.flying[future] = entry
        future.add_done_callback(self.landed.put)

    def _land(self, future: Any) -> None:
        entry = self.flying.pop(future)
        try:
            value, done, expected = future.result()
        except FATAL:
            raise
        except Exception as error:
            self.pool.check_health()
            if type(error).__name__ != "KilledWorker":
                self._deliver(entry.node, entry.place, None, error)
            elif entry.alone:
                crash = WorkerCrashError("reading it crashed the worker's process, or used up its memory")
                self._deliver(entry.node, entry.place, None, crash)
            else:
                self.suspects.append(_Entry(entry.task, entry.node, entry.place, alone=True))
        else:
            self.pool.progress.count(entry.node.index, done, expected)
            self._deliver(entry.node, entry.place, value, None)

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
