"""The salient regions of each frame, as a small table that is all that tracks and events need."""

from collections import deque
from collections.abc import Iterator
from typing import Any, ClassVar

import cv2
import numpy as np
from pydantic import Field

from saliflow.core.method import Context, Method, Row, Variable
from saliflow.core.pixels import resize
from saliflow.core.video import Bytes, Frame, FrameSpec, Ints, Size, VideoInfo

MOST_BLOBS = 48
"""In one frame. The largest are kept."""
FIELDS = ("left", "top", "right", "bottom", "area", "saliency", "stirred", "shape_top", "shape_bottom")
AREA = FIELDS.index("area")
SHAPE_SIDE = 8
LEVEL = 128

_CRACK = 0.012  # of the longer side; parts that lie closer are one object
_LAG_SECONDS, _LAG_FRAMES = 0.4, 32
_LUMA_STEP = 6


class Blobs(Method):
    """The regions that another method finds salient, with how much each has just moved."""

    name: ClassVar[str] = "blobs"

    method: Method = Field(exclude=True)
    keep_maps: bool = False

    def spec(self, info: VideoInfo) -> FrameSpec:
        return self.method.spec(info)

    def map_size(self, info: VideoInfo) -> Size:
        return Size(*self.method.variables(info)["saliency"].dims.values())

    def variables(self, info: VideoInfo) -> dict[str, Variable]:
        table = Variable(
            "uint32",
            "salient regions in pixels of the map, largest first; unused rows are 0",
            {"blob": MOST_BLOBS, "field": len(FIELDS)},
            {"fields": list(FIELDS), "map_size": list(self.map_size(info))},
            compresses_to=0.03,
        )
        return {"blobs": table} | (self.method.variables(info) if self.keep_maps else {})

    def context(self, info: VideoInfo) -> Context:
        own = self.method.context(info)
        return Context(own.period, max(own.warm_up, _LAG_FRAMES), own.look_ahead)

    def maps(self, frames: Iterator[Frame], info: VideoInfo) -> Iterator[Row]:
        unanswered: deque[Frame] = deque()
        recent: deque[tuple[float, Bytes, Bytes]] = deque(maxlen=_LAG_FRAMES)
        layout, size = self.spec(info).pixels, self.map_size(info)

        def noted() -> Iterator[Frame]:
            for frame in frames:
                unanswered.append(frame)
                yield frame

        for row in self.method.rows(noted(), info):
            frame, saliency = unanswered.popleft(), row["saliency"]
            mask = cv2.threshold(saliency, LEVEL - 1, 255, cv2.THRESH_BINARY)[1]
            recent.append((frame.time, mask, resize(_luma(frame.pixels, layout), size)))
            while len(recent) > 2 and frame.time - recent[1][0] >= _LAG_SECONDS - 1e-6:
                recent.popleft()
            table = np.zeros((MOST_BLOBS, len(FIELDS)), np.uint32)
            if cv2.countNonZero(mask):
                _fill(table, saliency, mask, _stirred(*recent[0][1:], *recent[-1][1:]))
            yield {"blobs": table, **(row if self.keep_maps else {})}

    def parameters(self) -> dict[str, Any]:
        return {"method": self.method.name, **self.method.parameters()}

    def identity(self) -> list[Any]:
        return [*super().identity(), self.keep_maps, self.method.identity()]


def _luma(pixels: Bytes, layout: str) -> Bytes:
    if layout == "rgb":
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return pixels[0] if layout == "ycc" else pixels


def _stirred(old_mask: Bytes, old_luma: Bytes, mask: Bytes, luma: Bytes) -> Bytes:
    """Where an outline has moved. Masks alone flicker, and brightness alone changes with the light."""
    return (old_mask ^ mask) & cv2.threshold(cv2.absdiff(old_luma, luma), _LUMA_STEP, 255, cv2.THRESH_BINARY)[
        1
    ]


def _fill(table: Ints, saliency: Bytes, mask: Bytes, stirred: Bytes) -> None:
    reach = max(1, round(_CRACK * max(mask.shape) / 2))
    grown = cv2.dilate(mask, np.ones((2 * reach + 1, 2 * reach + 1), np.uint8))
    # Tracing outlines costs a fraction of labelling every pixel. What lies in a hole joins what surrounds it.
    outlines = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    rows = []
    for outline in sorted(outlines, key=cv2.contourArea, reverse=True)[:MOST_BLOBS]:
        x, y, wide, high = cv2.boundingRect(outline)
        window = np.s_[y : y + high, x : x + wide]
        around = cv2.drawContours(np.zeros((high, wide), np.uint8), [outline], 0, (255,), -1, offset=(-x, -y))
        own = around & mask[window]
        left, top, wide, high = cv2.boundingRect(own)
        shape = cv2.resize(
            own[top : top + high, left : left + wide], (SHAPE_SIDE, SHAPE_SIDE), interpolation=cv2.INTER_AREA
        )
        rows.append(
            (
                *(x + left, y + top, x + left + wide, y + top + high),
                cv2.countNonZero(own),
                round(cv2.mean(saliency[window], own)[0]),
                cv2.countNonZero(around & stirred[window]),
                *np.packbits(shape >= shape.max() / 3).view("<u4").tolist(),
            )
        )
    table[: len(rows)] = rows
