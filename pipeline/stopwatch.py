"""The CPU time of a method itself: without reading frames, importing modules or compiling kernels."""

import importlib
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from saliflow.core.keys import imports_of
from saliflow.core.stage import Stage


class _Compiling(threading.local):
    depth = 0
    seconds = 0.0


_compiling = _Compiling()
_preparing = threading.Lock()


@dataclass
class Stopwatch:
    """Seconds of this thread's CPU time."""

    method: float = 0.0
    excluded: float = 0.0

    @classmethod
    def ready_for(cls, method: Stage) -> Self:
        with _preparing:
            for each in method.with_inner_stages():
                _import_ahead(type(each).__module__)
            if "numba" in sys.modules:
                _listen_to_numba()
        return cls()

    @contextmanager
    def paused(self) -> Iterator[None]:
        started = self.now()
        yield
        self.excluded += self.now() - started

    def now(self) -> float:
        return time.thread_time() - self.excluded - _compiling.seconds


@cache
def _import_ahead(module: str) -> None:
    for name in imports_of(module)[0]:
        importlib.import_module(name)


@cache
def _listen_to_numba() -> None:
    # The package first: asking for a part while another thread imports the whole can deadlock.
    importlib.import_module("numba")
    from numba.core import event

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            _compiling.seconds -= 0 if _compiling.depth else time.thread_time()
            _compiling.depth += 1

        def on_end(self, _: Any) -> None:
            if _compiling.depth:  # else it began before anyone listened
                _compiling.depth -= 1
                _compiling.seconds += 0 if _compiling.depth else time.thread_time()

    event.register("numba:compiler_lock", Listener())
