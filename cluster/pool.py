"""Where tasks run. This is the pool of threads; `remote.ClientPool` adds a Dask cluster to it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import TYPE_CHECKING, Any

from saliflow.cluster.progress import Progress, progress_bar
from saliflow.cluster.tasks import Task, TaskCancelledError, perform_bundle
from saliflow.core.errors import SettingsError

if TYPE_CHECKING:
    from distributed import Client
    from threadpoolctl import ThreadpoolController

_MOST_DECODER_THREADS = 8


def core_count() -> int:
    """The cores that this process may use, counting affinity and container limits."""
    from dask.system import CPU_COUNT

    return int(CPU_COUNT)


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


class Pool:
    """Runs tasks on this process's threads."""

    remote = False
    """Whether tasks leave this process."""

    def __init__(self, threads: int) -> None:
        self.progress = Progress()
        self._size = threads
        self._threads = ThreadPoolExecutor(threads, "saliflow")
        self._stopped = threading.Event()

    @property
    def slots(self) -> int:
        """How many tasks run at once."""
        return self._size

    @property
    def has_jobs_to_spare(self) -> bool:
        """Whether enough jobs remain to keep every slot busy without splitting any."""
        return self.progress.jobs - self.progress.finished_jobs >= 4 * self.slots

    def submit(self, bundle: Sequence[tuple[Task, int]], *, company: int) -> Any:
        """A future of `perform_bundle` on tasks and their jobs. `company` counts the tasks that run or wait."""
        threads = min(_MOST_DECODER_THREADS, 2 * self._size // company) if company <= self._size > 1 else 1
        return self._threads.submit(perform_bundle, bundle, self._count, min(threads, self._size + 1))

    def on_each_worker(self, function: Callable[[], Any]) -> dict[str, Any]:
        """What `function` returns in each worker process, by address. Threads have no such processes."""
        return {}

    def require(self, check: Callable[[], None], problem: str) -> None:
        """Have every worker pass `check`, now and when it joins, or else raise `problem` with their addresses."""

    def check_health(self) -> None:
        """Raise if waiting longer is of no use."""

    def close(self) -> None:
        self._stopped.set()
        self._threads.shutdown(cancel_futures=True)

    def _count(self, job: int, done: int, expected: int) -> None:
        if self._stopped.is_set():
            raise TaskCancelledError
        self.progress.count(job, done, expected)


@contextmanager
def open_pool(
    client: "Client | None" = None, *, workers: int | None = None, progress: bool = False
) -> Iterator[Pool]:
    """A pool on the client's cluster, or else on `workers` threads. Leaving it stops the tasks that remain."""
    if workers is not None and workers < 1:
        raise SettingsError(f"workers = {workers}: at least 1 is needed")
    if client is None:
        pool = Pool(workers or core_count())
    else:
        from saliflow.cluster.remote import ClientPool

        pool = ClientPool(client)
    with single_threaded_libraries, progress_bar(pool.progress) if progress else nullcontext():
        try:
            yield pool
        finally:
            pool.close()
