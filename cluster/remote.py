"""Running tasks on a Dask cluster, and noticing when it cannot do them."""

import asyncio
import pickle
import time
import uuid
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import dask.config
from distributed import Client, get_worker
from distributed.comm import CommClosedError
from distributed.protocol.pickle import dumps

from saliflow.cluster.checks import check_import, check_software, refuse, software
from saliflow.cluster.pool import Pool, core_count, single_threaded_libraries
from saliflow.cluster.tasks import Performed, Task, TaskCancelledError, perform, perform_bundle
from saliflow.core.errors import ClusterError, SettingsError

WORKER_TIMEOUT = 300.0
"""Seconds without any worker after which a run gives up; Dask's setting `saliflow.worker-timeout` changes it."""
_CENSUS_EVERY = 5.0  # seconds
_KEPT = "Finished work is kept: run this again when the cluster is back."

Check = tuple[str, Callable[[], None], str]
_passed: set[str] = set()


class ClientPool(Pool):
    """Sends tasks to a client's workers, except those that must stay on the client."""

    remote = True

    def __init__(self, client: Client) -> None:
        if not isinstance(client, Client):
            raise SettingsError(
                f"client must be a distributed.Client, not {type(client).__name__}: pass Client(...)"
            )
        super().__init__(core_count())
        self._client = client
        self._topic = f"saliflow-{uuid.uuid4().hex}"
        self._futures: weakref.WeakSet[Any] = weakref.WeakSet()
        self._workers: dict[str, int] = {}
        self._checks: list[Check] = []
        self._counted_at = self._staffed_at = time.monotonic()
        self._census()
        while not self._workers:
            time.sleep(0.1)
            self._census()
        check_import(client)
        self.require(partial(check_software, software()), "workers must have the same software as the client")
        client.subscribe_topic(self._topic, lambda event: self.progress.count(*event[1]))

    @property
    def slots(self) -> int:
        if time.monotonic() - self._counted_at > _CENSUS_EVERY:
            self._census()
        return max(1, sum(self._workers.values()))

    def submit(self, bundle: Sequence[tuple[Task, int]], *, company: int) -> Any:
        if (first := bundle[0][0]).on_client:
            return super().submit(bundle, company=company)
        # As bytes, or the scheduler would have to import all that the tasks do, users' own methods included.
        call = partial(_on_worker, dumps((bundle, self._checks)), self._topic)
        try:
            future = self._client.submit(call, key=f"{first.name}-{uuid.uuid4().hex}")
        except Exception:
            self.check_health()
            raise
        self._futures.add(future)
        return future

    def on_each_worker(self, function: Callable[[], Any]) -> dict[str, Any]:
        """Workers that leave meanwhile are left out."""
        answers = self._client.run(_off_the_event_loop, function, on_error="return")
        return {
            address: answer for address, answer in answers.items() if not isinstance(answer, CommClosedError)
        }

    def require(self, check: Callable[[], None], problem: str) -> None:
        refuse(problem, self.on_each_worker(check))
        self._checks.append((uuid.uuid4().hex, check, problem))

    def check_health(self) -> None:
        self._census()

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(Exception):  # the scheduler may be what failed
                self._client.unsubscribe_topic(self._topic)
                self._client.cancel(list(self._futures))
        super().close()

    def _census(self) -> None:
        try:
            if self._client.status != "running":
                raise ConnectionError(f"the client is {self._client.status}")
            self._workers = self._client.nthreads()
        except Exception as error:
            raise ClusterError(f"lost the connection to the scheduler ({error}). {_KEPT}") from None
        self._counted_at = now = time.monotonic()
        patience = float(dask.config.get("saliflow.worker-timeout", WORKER_TIMEOUT))
        if self._workers:
            self._staffed_at = now
        elif now - self._staffed_at > patience:
            raise ClusterError(f"the cluster has had no workers for {patience:g} s. {_KEPT}")


async def _off_the_event_loop(function: Callable[[], Any]) -> Any:
    return await asyncio.to_thread(function)


def _on_worker(pickled: bytes, topic: str) -> list[Performed]:
    worker = get_worker()
    try:
        bundle, checks = pickle.loads(pickled)
    except (ImportError, AttributeError) as error:
        raise ClusterError(
            f"the worker {worker.address} cannot load the method ({error}). "
            "Install its module on the workers, or put it on their PYTHONPATH"
        ) from None
    state = worker.state.tasks[worker.get_current_task()]

    def send(job: int, done: int, expected: int) -> None:
        if state.state in ("cancelled", "released", "forgotten"):
            raise TaskCancelledError
        worker.log_event(topic, (job, done, expected))

    for token, check, problem in checks:  # for workers that joined after the run began
        if token not in _passed:
            try:
                perform(check, partial(send, bundle[0][1]), threads=1)
            except Exception as error:
                refuse(problem, {worker.address: error})
            _passed.add(token)
    with single_threaded_libraries:
        return perform_bundle(bundle, send, threads=1)
