"""The objects of each frame, as a small table that is all that tracks and events need."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from saliflow.core.method import Method
from saliflow.core.pixels import conform, resize
from saliflow.core.stage import Context, Row, Stage, Variable, blank
from saliflow.core.video import Bytes, Frame, FrameSpec, PixelFormat, Size, Skimmable, VideoInfo
from saliflow.pipeline.events import stills
from saliflow.pipeline.events.changes import CHANGE, NO_CHANGE, ChangeMeter
from saliflow.pipeline.events.objects import AREA, FIELDS, MOST_BLOBS, MOVING, sightings

TRAVELLING = "travelling"
"""The variable in which a method may say that the camera travels."""

_WARM_UP_FRAMES = 32
_THINNED_ABOVE_LINES, _THINNED_TO_FPS = 720, 12
_SCOUTED_SIDE = 512
_NO_BLOBS = blank((MOST_BLOBS, len(FIELDS)), "uint32")


class Blobs(Stage):
    """The objects that a method finds salient, with their tracks and how much each has just moved."""

    name: ClassVar[str] = "blobs"

    method: Method = Field(exclude=True)
    keep_maps: bool = False
    every: int | None = Field(None, ge=1, le=100)
    """Analyse one frame in this many. Unless given: all, but at least 12 a second in video of over 720 lines."""
    quick: bool = False
    """Decode only keyframes while the scene is empty."""

    def stride(self, info: VideoInfo) -> int:
        thinned = min(info.size) > _THINNED_ABOVE_LINES and not (self.keep_maps or self.method.causal)
        return self.every or (max(1, round(info.fps) // _THINNED_TO_FPS) if thinned else 1)

    def spec(self, info: VideoInfo) -> FrameSpec:
        return replace(self.method.spec(self._thinned(info)), every=self.stride(info))

    def skimmer(self, info: VideoInfo) -> Callable[[Skimmable, range], Iterator[Frame]] | None:
        if not self.quick:
            return None
        from saliflow.pipeline.events.skimming import skim

        spec, sensitivity = self.spec(info), self.method.parameters().get("sensitivity", 1.0)
        size = spec.size if spec.pixels == "ycc" else spec.size.within(_SCOUTED_SIDE)
        return partial(skim, to_ycc=partial(_ycc, layout=spec.pixels, size=size), sensitivity=sensitivity)

    def map_size(self, info: VideoInfo) -> Size:
        return Size(*self.method.variables(self._thinned(info))["saliency"].dims.values())

    def keeps_stills(self, info: VideoInfo) -> bool:
        spec = self.spec(info)
        return not self.method.causal and spec.pixels != "gray" and max(spec.size) >= stills.SMALLEST_SIDE

    def variables(self, info: VideoInfo) -> dict[str, Variable]:
        table = Variable(
            "uint32",
            "objects in pixels of the map; unused rows are 0",
            {"blob": MOST_BLOBS, "field": len(FIELDS)},
            {"fields": list(FIELDS), "map_size": list(self.map_size(info))},
            compresses_to=0.01,
        )
        return (
            {"blobs": table, "count": Variable("uint16", "how many rows of `blobs` are used")}
            | {"analysed": Variable("bool", "the method saw this frame")}
            | ({} if self.method.causal else {"change": CHANGE})
            | {name: each for name, each in self.method.variables(info).items() if name == TRAVELLING}
            | ({"still": stills.STILL} if self.keeps_stills(info) else {})
            | (self.method.variables(info) if self.keep_maps else {})
        )

    def context(self, info: VideoInfo) -> Context:
        own, stride = self.method.context(self._thinned(info)), self.stride(info)
        ahead = stride * (own.look_ahead + 2) + self._stills_apart(info)
        return Context(own.period and stride * own.period, stride * max(own.warm_up, _WARM_UP_FRAMES), ahead)

    def rows(self, frames: Iterator[Frame], info: VideoInfo) -> Iterator[Row]:
        found, size = self._found(frames, info), self.map_size(info)
        if not self.method.causal:
            found = self._with_changes(found, info)
        if not self.keeps_stills(info):
            return (row for row, _ in found)
        scored = (
            (row, frame.pixels if row["analysed"] else None, _best_moving(row, size)) for row, frame in found
        )
        return stills.with_stills(scored, self.spec(info).pixels, self._stills_apart(info))

    def parameters(self) -> dict[str, Any]:
        return {
            "method": self.method.name,
            "every": self.every,
            "quick": self.quick,
            **self.method.parameters(),
        }

    def identity(self) -> list[Any]:
        return [*super().identity(), self.keep_maps, self.method.identity()]

    def _thinned(self, info: VideoInfo) -> VideoInfo:
        stride = self.stride(info)
        return VideoInfo(info.size, info.fps / stride, info.frames and -(-info.frames // stride))

    def _stills_apart(self, info: VideoInfo) -> int:
        return min(round(stills.APART_SECONDS * info.fps), 1000)

    def _found(self, frames: Iterator[Frame], info: VideoInfo) -> Iterator[tuple[Row, Frame]]:
        """Each frame, with its row."""
        from saliflow.pipeline.events.measuring import Measurer

        unanswered: deque[tuple[Frame, bool]] = deque()
        measurer = None
        layout, size, stride = self.spec(info).pixels, self.map_size(info), self.stride(info)
        passed_over = {"blobs": _NO_BLOBS, "count": 0, "analysed": False, TRAVELLING: False}
        kept = self.variables(info).keys() & self.method.variables(info)

        def chosen() -> Iterator[Frame]:
            due = None  # the first group of `stride` frames of which none has been analysed
            for frame in frames:
                due = -(-frame.index // stride) if due is None else due
                unanswered.append((frame, analysed := frame.index // stride >= due and not frame.repeated))
                if analysed:
                    due = frame.index // stride + 1
                    yield replace(frame, index=due - 1)

        for row in self.method.rows(chosen(), self._thinned(info)):
            while not unanswered[0][1]:
                yield passed_over, unanswered.popleft()[0]
            frame, _ = unanswered.popleft()
            measurer = measurer or Measurer(stride / info.fps, frame.index)
            pixels = _ycc(frame.pixels, layout, size)
            table = measurer.table(frame.time, pixels, row["saliency"], row.get("objects"))
            count = 0 if table is None else np.count_nonzero(table[:, AREA])
            if table is not None and row.get(TRAVELLING):
                # All scenery changes then, which is no sign of wind.
                table[:, FIELDS.index("unrest")] = 0
            own = {"blobs": table if count else _NO_BLOBS, "count": count, "analysed": True}
            yield own | {name: row[name] for name in kept}, frame
        yield from ((passed_over, frame) for frame, _ in unanswered)

    def _with_changes(
        self, found: Iterator[tuple[Row, Frame]], info: VideoInfo
    ) -> Iterator[tuple[Row, Frame]]:
        """The same rows with `change`, which is measured where a stretch or the video ends."""
        spec, context = self.spec(info), self.context(info)
        meter = ChangeMeter(spec.size, info.fps, self.stride(info))
        # The stretch in which a shard ends is measured by the next one, whose warm-up must take in all of it.
        stretch = min(meter.stretch, context.warm_up) if context.period else meter.stretch
        for each, following in pairwise(chain(found, [None])):
            assert each
            row, frame = each
            if frame.unseen:
                meter.forget()
            elif row["analysed"]:
                meter.add(frame, spec.pixels)
            ends = following is None or (frame.index + 1) % stretch == 0
            yield {**row, "change": meter.measure(frame.index) if ends else NO_CHANGE}, frame


def _best_moving(row: Row, size: Size) -> float:
    """The best score among the frame's moving objects."""
    if not row["count"]:
        return 0.0
    return max(
        (each.score for each in sightings(row["blobs"], size, size) if each.movement >= MOVING), default=0.0
    )


def _ycc(pixels: Bytes, layout: PixelFormat, size: Size) -> Bytes:
    if layout != "ycc":
        return conform(pixels, FrameSpec(size, "ycc"))
    return pixels if pixels.shape[1:] == size else np.stack([resize(plane, size) for plane in pixels])
