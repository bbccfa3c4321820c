"""Files whose blobs are stored, alone or in a row on one timeline."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import chain

import numpy as np

from saliflow.cluster.running import report
from saliflow.core.video import Bools, Bytes, Size, VideoInfo
from saliflow.pipeline.events.blobs import TRAVELLING, Blobs
from saliflow.pipeline.events.changes import strongest
from saliflow.pipeline.events.linking import Frames, Links
from saliflow.pipeline.events.objects import Box, Moment, Sighting, sightings
from saliflow.pipeline.events.stills import decoded
from saliflow.stores.chunks import block_of, open_array, read_rows
from saliflow.stores.clock import Clock, Start, later
from saliflow.stores.shards import finished_attrs
from saliflow.stores.sources.source import Source
from saliflow.workflows.compute import Stored

_TRAVELLING_SHARE = 0.2
_ROWS_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class Part:
    """One input. `start` and `end` are on its own timeline, which begins `offset` seconds into its recording."""

    source: Source
    stored: Stored
    size: Size
    fps: float
    map_size: Size
    stride: int
    """One frame in this many was analysed."""
    has_stills: bool
    causal: bool
    """It was analysed as a stream is, with no second look for faint changes."""
    travels: bool
    """The camera does, for much of it."""
    start: float
    end: float
    skipped: int
    """Frames of the file before `start`."""
    began: Start | None
    unseen: float = 0.0
    longest_unseen: float = 0.0
    """Seconds that a quick search did not look at: in all, and at a stretch."""
    offset: float = 0.0
    first_frame: int = 0
    not_joined: str | None = None
    """With `--join`, why it does not continue the file before it."""

    def still(self, row: int) -> Bytes | None:
        """A small RGB picture of the frame in that row of the store, if one was kept."""
        return decoded(next(read_rows(self.stored.path, "still", row, row + 1))) if self.has_stills else None

    def strongest_change(self, watched: Bools) -> tuple[float, Moment, Box]:
        """In the `watched` cells: its strength, when it is, and its cell in source pixels."""
        path = self.stored.path
        strength, row, cell = strongest(() if self.causal else read_rows(path, "change"), watched)
        time = self.offset + next(read_rows(path, "time", row, row + 1)).item()
        edges = (edge * side for edge, side in zip(cell, self.size[::-1] * 2, strict=True))
        return strength, Moment(self.first_frame + self.skipped + row, time, time), Box(*edges)

    def objects(self, bridged: Sequence[tuple[float, float]] = ()) -> Frames:
        """The frames with objects, as the tracker numbered them, and the empty ones in the `bridged` spans of time."""
        tables, times, counts, analysed = (
            open_array(self.stored.path, name) for name in ("blobs", "time", "count", "analysed")
        )
        length, edges = tables.chunks[0], np.ravel(bridged)
        chunk_of = lru_cache(1)(lambda first: block_of(tables, first, first + length))
        for first in range(0, self.stored.frames, _ROWS_AT_ONCE):
            report()
            count, was_analysed = (
                block_of(each, first, first + _ROWS_AT_ONCE) for each in (counts, analysed)
            )
            shown = np.append(block_of(times, first, first + _ROWS_AT_ONCE + 1), self.end)[: len(count) + 1]
            is_bridged = np.searchsorted(edges, self.offset + shown[:-1]) % 2
            for at in np.flatnonzero(count | is_bridged).tolist():
                row, (time, until), found = first + at, shown[at : at + 2].tolist(), []
                if count[at]:
                    table = chunk_of(row - row % length)[row % length]
                    found = sightings(table, self.map_size, self.size, file=self.first_frame)
                moment = Moment.of(
                    self.first_frame + self.skipped + row, self.offset + time, until - time, 1 / self.fps
                )
                yield moment, found if was_analysed[at] else None


def describe(source: Source, stored: Stored, blobs: Blobs, clock: Clock) -> Part:
    attrs = finished_attrs(stored.path)
    size, fps = Size(attrs["source_height"], attrs["source_width"]), attrs["fps"]
    last = list(map(float, read_rows(stored.path, "time", max(0, stored.frames - 2))))
    shown = min(last[-1] - last[0], 1.0) if len(last) > 1 and fps > 1 else 1 / fps
    start, skipped = (next(read_rows(stored.path, name, 0, 1)).item() for name in ("time", "frame"))
    info = VideoInfo(size, fps)
    stride = blobs.stride(info)
    travelling = sum(read_rows(stored.path, TRAVELLING)) if TRAVELLING in blobs.variables(info) else 0
    travels = bool(travelling * stride > _TRAVELLING_SHARE * stored.frames)
    analysis = (blobs.map_size(info), stride, blobs.keeps_stills(info), blobs.method.causal, travels)
    unseen = (attrs.get(name, 0.0) for name in ("unseen_seconds", "longest_unseen_seconds"))
    return Part(
        source,
        stored,
        size,
        fps,
        *analysis,
        start,
        last[-1] + shown,
        skipped,
        clock.start_of(source),
        *unseen,
    )


@dataclass(frozen=True)
class Recording:
    """Consecutive parts on one timeline, under the name of the first."""

    parts: tuple[Part, ...]

    @property
    def name(self) -> str:
        return self.parts[0].stored.video

    @property
    def size(self) -> Size:
        return self.parts[0].size

    @property
    def interval(self) -> float:
        return 1 / self.parts[0].fps

    @property
    def step(self) -> float:
        """Seconds between the frames that were analysed."""
        return self.interval * self.parts[0].stride

    @property
    def start(self) -> float:
        return self.parts[0].start

    @property
    def end(self) -> float:
        return self.parts[-1].offset + self.parts[-1].end

    def index_at(self, time: float) -> int:
        return max(0, bisect_right(self.parts, time + 1e-6, key=lambda part: part.offset) - 1)

    def stretches(self, start: float, end: float) -> Iterator[tuple[int, float, float]]:
        """Each part that a stretch of the recording touches, with the stretch on that part's timeline."""
        for at in range(self.index_at(start), self.index_at(end - 1e-3) + 1):
            part = self.parts[at]
            yield at, max(start - part.offset, part.start), min(end - part.offset, part.end)

    def clock_at(self, time: float) -> datetime | None:
        """By the clock of the file that shows `time`, so that small gaps between files do not add up."""
        part = self.parts[self.index_at(time)]
        part = (
            part
            if part.began and (part is self.parts[0] or part.began != self.parts[0].began)
            else self.parts[0]
        )
        return later(part.began.time, time - part.offset) if part.began else None

    def linked(self) -> Iterator[tuple[Moment, list[Sighting]]]:
        """The frames with anything in them. Shards and files are read in a row, so tracks run across both."""
        return self._links.tracks(self._objects(self._links.bridged))

    @cached_property
    def _links(self) -> Links:
        return Links(self._objects(), self.size, self.step)

    def _objects(self, bridged: Sequence[tuple[float, float]] = ()) -> Frames:
        return chain.from_iterable(part.objects(bridged) for part in self.parts)
