"""The rule that makes a file's timestamps increase."""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

REORDER_WINDOW = 8


def increasing_times(stamped: Iterable[tuple[float | None, T]], step: float) -> Iterator[tuple[float, T]]:
    """Times from 0 for items in display order, which stay in that order.

    Timestamps that are shuffled among neighbours are sorted. A missing or repeated one, or the first after
    the clock was set back, is put one `step` after the previous frame, and the later ones follow on from it.
    """
    previous = offset = None
    for stamp, item in _sorted_nearby(stamped, step):
        if previous is None or offset is None:
            time, offset = 0.0, -stamp
        elif (time := stamp + offset) <= previous + 1e-9:
            time = previous + step
            offset = time - stamp
        previous = time
        yield time, item


def _sorted_nearby(stamped: Iterable[tuple[float | None, T]], step: float) -> Iterator[tuple[float, T]]:
    stamps: list[float] = []
    items: deque[T] = deque()
    latest = None
    for stamp, item in stamped:
        if stamp is None:
            stamp = 0.0 if latest is None else latest + step
        if latest is not None and stamp < latest - REORDER_WINDOW * step:
            while items:
                yield heapq.heappop(stamps), items.popleft()
        latest = max([stamp, *stamps])
        heapq.heappush(stamps, stamp)
        items.append(item)
        if len(items) > REORDER_WINDOW:
            yield heapq.heappop(stamps), items.popleft()
    while items:
        yield heapq.heappop(stamps), items.popleft()
