"""Surviving a decoder that crashes the command's own process.

Small jobs run on threads, where a segmentation fault would end the whole batch without a word. So the command
then starts over with worker processes, keeps what is finished, and learns which input is at fault.
"""

import ctypes
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_ISOLATE = "SALIFLOW_ISOLATE"


def isolation_needed() -> bool:
    return _ISOLATE in os.environ


@contextmanager
def restart_on_crash() -> Iterator[None]:
    if os.name != "posix":
        yield
        return
    fatal = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL)

    # Python's own handlers only set a flag and return, into the same fault. This one must run in place.
    @ctypes.CFUNCTYPE(None, ctypes.c_int)
    def restart(_: int) -> None:
        os.write(2, b"A task crashed. Going on with worker processes, to find the input at fault.\n")
        signal.pthread_sigmask(signal.SIG_UNBLOCK, fatal)
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], {**os.environ, _ISOLATE: "1"})

    install = ctypes.CDLL(None).signal
    install.argtypes, install.restype = (ctypes.c_int, ctypes.c_void_p), ctypes.c_void_p
    previous = [install(number, restart) for number in fatal]
    try:
        yield
    finally:
        for number, handler in zip(fatal, previous, strict=True):
            install(number, handler)
