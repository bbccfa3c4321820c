"""Getting a Dask client: to someone's scheduler, or to worker processes on this machine."""

import logging
import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from pathlib import Path

import dask.config
from distributed import Client, LocalCluster

from saliflow.core.errors import ClusterError

_LOCAL_SETTINGS = {
    # With Dask's own value, memory goes back to the system after every frame and loops run 3-8x slower.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 256 * 2**20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 * 2**20,
    # The executor retries a task that was on a dying worker by itself, and alone.
    "distributed.scheduler.allowed-failures": 0,
    # Dask's profiler and its watch on the event loop wake 150 times a second, and take the lock from the task.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
    # No HTTP route, so that nothing on the ports that Dask opens in any case can be asked for.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


@contextmanager
def local_client(workers: int) -> Iterator[Client]:
    """Single-threaded worker processes that listen on loopback only."""
    with ExitStack() as stack:
        with _deaf_to_ctrl_c():
            stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            )
            client = stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
        yield client


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A terminal's Ctrl-C goes to all processes. Those started in here never hear it, and this one hears it after."""
    if os.name != "posix":
        yield
        return
    resource_tracker.ensure_running()  # starting it later would lift the mask
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


@contextmanager
def remote_client(scheduler: str) -> Iterator[Client]:
    """A client of the scheduler at an address, or in a scheduler file. TLS follows Dask's own settings."""
    is_file = scheduler.endswith(".json") or Path(scheduler).is_file()
    if is_file and not Path(scheduler).is_file():
        raise ClusterError(f"{scheduler}: no such scheduler file")
    for name in ("distributed", "distributed.client", "tornado.application", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # our errors say the same in one line
    try:
        client = Client(scheduler_file=scheduler) if is_file else Client(scheduler)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = f" ({error.__cause__})" if error.__cause__ else ""
        raise ClusterError(f"cannot connect to the scheduler {scheduler}: {error}{cause}") from None
    with client:
        yield client
