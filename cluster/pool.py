"""Handing graphs to Dask, a bounded number at a time. This pool has threads; `remote.ClientPool`, a cluster."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol, cast

import dask.threaded
from dask.delayed import Delayed
from dask.system import CPU_COUNT

from saliflow.cluster.progress import Progress
from saliflow.cluster.running import Reporter, TaskCancelledError, report_to
from saliflow.cluster.tasks import Failure, succeeded, task

_MOST_DECODER_THREADS = 8
_GROUP = 8  # short plans in one task
_GROUPED_FROM = 16  # plans left for each slot
LAZY_SLOTS = 8


class Spread(NamedTuple):
    """How finely one video's work is cut into tasks."""

    slots: int
    processes: bool
    """Whether tasks may run in processes of their own, and so need not share Python's lock."""
    workers: float = 0.0
    """The video's share of a cluster's slots as they are now."""

    def tasks_for(self, frames: int | None, frames_a_task: int) -> int:
        return min(self.slots, -(-(frames or 1) // frames_a_task))


class Plan(Protocol):
    """The work on one input. Its graph can be built once the input has been probed."""

    @property
    def short(self) -> bool:
        """Whether it is so little work that a trip through a scheduler for each task would show."""

    def probe(self) -> Delayed | None: ...

    def graph(self, probed: Any, spread: Spread) -> Delayed: ...


@dataclass(frozen=True)
class Ready:
    """The plan of a graph that needs no probing."""

    delayed: Delayed
    short = False

    def probe(self) -> None:
        return None

    def graph(self, probed: Any, spread: Spread) -> Delayed:
        return self.delayed


class _Submitted(NamedTuple):
    plans: range
    probing: bool = False
    alone: bool = False


class Pool:
    """Runs graphs with Dask's threaded scheduler."""

    remote = False
    """Whether tasks leave this process."""

    def __init__(self, threads: int | None = None) -> None:
        self.progress = Progress()
        self.threads = threads or int(CPU_COUNT)
        self._stopped = threading.Event()
        self._tasks = _TaskThreads(self.threads, self._reporter)
        self._graphs = ThreadPoolExecutor(2 * self.threads, "saliflow-graph")

    @property
    def slots(self) -> int:
        """How many tasks run at once."""
        return self.threads

    def compute(self, graph: Delayed) -> Any:
        """One graph's result, or its exception."""
        return succeeded(self.compute_all([graph])[0])

    def compute_all(self, graphs: Sequence[Delayed]) -> list[Any]:
        results = {at: result for at, result, _ in self.as_completed(list(map(Ready, graphs)))}
        return [results[at] for at in range(len(graphs))]

    def graphs_of(self, plans: Sequence[Plan]) -> list[Delayed]:
        """Probe now, for graphs that may later run on any scheduler."""
        probed = self.compute_all([cast(Delayed, plan.probe()) for plan in plans])
        spread = Spread(max(self.slots, LAZY_SLOTS), processes=True)
        return [plan.graph(each, spread) for plan, each in zip(plans, probed, strict=True)]

    def as_completed(self, plans: Sequence[Plan]) -> Iterator[tuple[int, Any, Callable[[], Delayed]]]:
        """Each plan's position and result, and a way to get that result as a task that others can depend on."""
        self.progress.plans += len(plans)
        flying: dict[Any, _Submitted] = {}
        landed: queue.SimpleQueue[Any] = queue.SimpleQueue()
        suspects: list[int] = []
        upcoming = 0

        def submit(step: _Submitted, probed: Any = None) -> None:
            plan, left = plans[step.plans[0]], len(plans) - step.plans[0]
            if step.probing and (graph := plan.probe()) is None:
                return submit(step._replace(probing=False))
            if len(step.plans) > 1:
                graph = _grouped([plans[at] for at in step.plans])
            elif not step.probing:
                graph = plan.graph(probed, self._spread(left))
            self.progress.begun_plans += 0 if step.probing else len(step.plans)
            future = self.submit(graph, alone=step.alone)
            flying[future] = step
            return future.add_done_callback(landed.put)

        while flying or suspects or upcoming < len(plans):
            # With a graph queued behind each running one, no worker waits for the client.
            while upcoming < len(plans) and len(flying) < (3 if self.remote else 2) * self.slots:
                group = self._next_group(plans, upcoming)
                submit(_Submitted(group, probing=len(group) == 1))
                upcoming = group.stop
            if not flying:  # a crash takes its worker's other tasks with it, so each gets a turn alone
                at = suspects.pop(0)
                submit(_Submitted(range(at, at + 1), probing=True, alone=True))
            step = flying.pop(future := self._next_of(landed))
            try:
                result = self.result_of(future)
            except WorkerKilledError:
                suspects.extend(step.plans)
                continue
            if step.probing:
                submit(step._replace(probing=False), result)
                continue
            for at, each in zip(step.plans, result if len(step.plans) > 1 else [result], strict=True):
                self.progress.finished_plans += 1
                yield at, each, partial(self.held, future if len(step.plans) == 1 else None, each)

    def submit(self, graph: Any, *, alone: bool = False) -> Any:
        """A future of the graph's result."""
        return self._graphs.submit(dask.threaded.get, graph.dask, graph.key, pool=self._tasks)

    def result_of(self, future: Any) -> Any:
        return future.result()

    def held(self, future: Any, result: Any) -> Delayed:
        return constant("result", result, key=id(result))

    def on_each_worker(self, function: Callable[[], Any]) -> dict[str, Any]:
        """What `function` returns in each worker process, by address. Threads have no such processes."""
        return {}

    def require(self, check: Callable[[], None], problem: str) -> None:
        """Have every worker pass `check`, now and when it joins, or else raise `problem` with their addresses."""

    def check_health(self) -> None:
        """Raise if waiting longer is of no use."""

    def close(self) -> None:
        self._stopped.set()
        self._tasks.shutdown(cancel_futures=True)
        self._graphs.shutdown(cancel_futures=True)

    def _next_of(self, landed: "queue.SimpleQueue[Any]") -> Any:
        while True:
            try:
                return landed.get(timeout=1)
            except queue.Empty:
                self.check_health()

    def _next_group(self, plans: Sequence[Plan], first: int) -> range:
        stop = first + _GROUP
        many_left = self.remote and len(plans) - first >= _GROUPED_FROM * self.slots
        return range(
            first, stop if many_left and all(each.short for each in plans[first:stop]) else first + 1
        )

    def _spread(self, plans_left: int) -> Spread:
        # A cluster may grow, and only tasks that wait make an adaptive one do so.
        slots = max(self.slots, LAZY_SLOTS) if self.remote else self.slots
        share = self.remote * self.slots / (self.progress.plans - self.progress.finished_plans)
        return Spread(1 if plans_left >= 4 * slots else slots, self.remote, share)

    def _reporter(self) -> Reporter:
        def send(done: int, expected: int) -> None:
            if self._stopped.is_set():
                raise TaskCancelledError
            self.progress.count(done, expected)

        def spare_threads() -> int:
            busy = max(1, self._tasks.unfinished, self.progress.plans - self.progress.finished_plans)
            share = 2 * self.threads // busy if busy <= self.threads > 1 else 1
            return min(share, self.threads + 1, _MOST_DECODER_THREADS)

        return Reporter(send, spare_threads)


class WorkerKilledError(Exception):
    """Workers kept dying while they had one of the graph's tasks."""


class _TaskThreads(ThreadPoolExecutor):
    def __init__(self, threads: int, reporter: Callable[[], Reporter]) -> None:
        super().__init__(threads, "saliflow", lambda: report_to(reporter()))
        self._futures: set[Any] = set()

    @property
    def unfinished(self) -> int:
        return len(self._futures)

    def submit(self, *call: Any, **options: Any) -> Any:
        self._futures.add(future := super().submit(*call, **options))
        future.add_done_callback(self._futures.discard)
        return future


def constant(name: str, value: Any, key: Any = ()) -> Delayed:
    return task(name, partial(_same, value), key=key)


def _same(value: Any) -> Any:
    return value


def _grouped(plans: list[Plan]) -> Delayed:
    probes = [plan.probe() for plan in plans]
    return task(
        "short-clips", partial(_one_by_one, plans), key=[each.key for each in probes if each is not None]
    )


def _one_by_one(plans: list[Plan]) -> list[Any | Failure]:
    def result(graph: Delayed | None) -> Any:
        return None if graph is None else dask.core.get(graph.dask, graph.key)

    return [result(plan.graph(result(plan.probe()), Spread(1, processes=True))) for plan in plans]
