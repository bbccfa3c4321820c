"""Lending a cluster's idle workers to a long task, for steps whose results are too large to be all in its graph.

Dask would compute those far ahead of a task that takes them one by one. So the task itself submits a few at a time.
"""

import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any

import dask

from saliflow.cluster.running import ANNOTATION, worker_task
from saliflow.cluster.tasks import Call


@contextmanager
def idle_workers(name: str, function: Callable[..., Any]) -> Iterator[Callable[..., Future[Any]]]:
    """Within a task on a worker: what submits a call of `function`, whose result may be a `Failure`."""
    from distributed import worker_client

    state = worker_task()
    annotation = state.annotations[ANNOTATION]
    with worker_client() as client:
        executor = client.get_executor(pure=False)

        def submit(*arguments: Any) -> Future[Any]:
            call = Call(f"{name}-{uuid.uuid4().hex}", partial(function, *arguments), on_client=False)
            with dask.annotate(**{ANNOTATION: annotation}):
                return executor.submit(call, key=call.key)

        yield submit
