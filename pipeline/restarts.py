"""Cutting a video into shards, and running a method across them with a fresh start for each."""

import copy
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, islice, pairwise, starmap
from typing import Any, Self

from saliflow.core.errors import SaliflowError
from saliflow.core.stage import Context, Row, Stage
from saliflow.core.video import Frame, VideoInfo
from saliflow.pipeline.stopwatch import Stopwatch

_PERIOD_STEP = 64


@dataclass(frozen=True)
class Shards:
    """Where a method restarts. It follows from the method's context alone, never from the cluster."""

    period: int | None
    warm_up: int
    look_ahead: int

    @classmethod
    def of(cls, context: Context) -> Self:
        period = context.period and _PERIOD_STEP * math.ceil(context.period / _PERIOD_STEP)
        return cls(period, context.warm_up, context.look_ahead)

    def count(self, frames: int) -> int:
        return math.ceil(frames / self.period) if self.period else 1

    def own(self, shard: int) -> range:
        """The positions whose rows are the shard's."""
        return range(shard * self.period, (shard + 1) * self.period) if self.period else range(2**62)

    def fed(self, shard: int) -> range:
        """The positions that the method is given for the shard."""
        own = self.own(shard)
        return range(max(0, own.start - self.warm_up), own.stop + self.look_ahead)

    def fed_for(self, run: range) -> range:
        return range(self.fed(run[0]).start, self.fed(run[-1]).stop)

    def between_starts(self, first: int, frames: int) -> Iterator[range]:
        """The positions from where that shard is first fed, cut wherever a later one is."""
        starts = {self.fed(shard).start for shard in range(first, self.count(frames))}
        return starmap(range, pairwise([*sorted(starts), frames]))

    def all(self) -> range:
        """As many shards as a video of unknown length may turn out to have."""
        return range(2**40 if self.period else 1)


@dataclass
class _Tape:
    """An iterator whose copies each read on at their own pace. A frame is freed when the last has passed it."""

    source: Iterator[Frame]
    link: list[Any] = field(default_factory=list)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        if not self.link:
            self.link += (next(self.source), [])
        frame, self.link = self.link
        return frame


def restarted_rows(
    method: Stage,
    info: VideoInfo,
    frames: Iterator[Frame],
    wanted: Iterator[int],
    *,
    start: int = 0,
    watch: Stopwatch | None = None,
) -> Iterator[tuple[int, Row]]:
    """(shard, row with its frame's coordinates) for the `wanted` shards, from frames that begin at `start`.

    The next shard warms up in step with the current one, so no frame is decoded twice or kept for later.
    """
    shards = Shards.of(method.context(info))
    watch = watch or Stopwatch()
    tape = _Tape(frames)
    active: deque[tuple[int, range, Iterator[Row]]] = deque()
    upcoming = next(wanted, None)
    for position in count(start):
        while upcoming is not None and (fed := shards.fed(upcoming)).start == position:
            active.append(
                (upcoming, shards.own(upcoming), method.rows(islice(copy.copy(tape), len(fed)), info))
            )
            upcoming = next(wanted, None)
        if (not active and upcoming is None) or (frame := next(tape, None)) is None:
            return
        for shard, own, rows in active:
            started = watch.now()
            if (row := next(rows, None)) is None:
                raise SaliflowError(f"the method {method.name} gave no map for frame {frame.index}")
            watch.method += watch.now() - started
            if position in own:
                marks = {"damaged": frame.damaged, "unseen": frame.unseen}
                yield shard, {**row, "frame": frame.index, "time": frame.time, **marks}
        if active and position == active[0][1].stop - 1:
            active.popleft()
