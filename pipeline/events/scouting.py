"""Whether a keyframe shows something, judged by `background` on the keyframes alone, as if they were a time-lapse.

So light, weather, shake and clocks are discounted by the rules that discount them in a full search.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import count

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats, Frame, Size
from saliflow.pipeline.camera.poses import between, travel
from saliflow.pipeline.camera.tracking import track_camera
from saliflow.pipeline.methods.background.confirming import LIGHT_SHARE
from saliflow.pipeline.methods.background.detections import Detection
from saliflow.pipeline.methods.background.kernels.pixels import LEVEL
from saliflow.pipeline.methods.background.options import Options
from saliflow.pipeline.methods.background.pacing import PacedView, pace
from saliflow.pipeline.methods.background.shots import detect_at_once

_OPENING_LOOKS = 3
"""So many looks of a new scene go into its background image, and show nothing."""
_TRAVEL_SHARE = 0.03  # of the longer side; a camera that moves further between looks does not merely shake
_CROWDED_SHARE = 0.1  # of the picture
_PLAIN_EVIDENCE_LEVELS, _LEAST_PIXELS = 2.0, 4
_CLUTTER_GRID, _CLUTTER_LOOKS, _CLUTTER_RATIO = Size(6, 8), 9, 5


class Sign(IntEnum):
    NONE = 0
    FAINT = 1
    """Not enough to decode for, but it may be the beginning or the end of something."""
    CLEAR = 2


class Scout:
    """Judges planar YCrCb pictures, each near the last in time. It first learns the scenery from `samples`."""

    def __init__(self, samples: Sequence[Frame], sensitivity: float) -> None:
        self._time, self._clock = samples[-1].time, 0.0
        self._next: deque[Frame] = deque()
        self._views: deque[PacedView] = deque(maxlen=_OPENING_LOOKS + 1)
        self._clutter: deque[Floats] = deque(maxlen=_CLUTTER_LOOKS)
        self._numbers = count()
        self._detections = detect_at_once(self._paced(), Options(sensitivity))
        # Backwards, so that the light is that of the first picture when it comes.
        for sample in reversed(samples):
            self.judge(sample.pixels, sample.time)

    def judge(self, pixels: Bytes, time: float) -> Sign:
        self._time, self._clock = time, self._clock + abs(time - self._time)
        self._next.append(Frame(next(self._numbers), self._clock, pixels))
        detection = next(self._detections)
        if self._views[0].shot != self._views[-1].shot or len(self._views) <= _OPENING_LOOKS:
            self._clutter.clear()
            return Sign.CLEAR
        sign = self._against_clutter(detection)
        return Sign.CLEAR if _shows_object(detection) or self._is_upset() else sign

    def _paced(self) -> Iterator[PacedView]:
        for view in pace(track_camera(self._next.popleft() for _ in count())):
            self._views.append(view)
            yield view

    def _is_upset(self) -> bool:
        """In a new light or a new place, what is there is taken for scenery."""
        before, now = self._views[-2], self._views[-1]
        return now.relit or travel(between(before.pose, now.pose), now.size) > _TRAVEL_SHARE * max(now.size)

    def _against_clutter(self, detection: Detection) -> Sign:
        """One picture proves no small object. It counts if it is much larger than what most looks have nearby."""
        regions, size = detection.records[1:], self._views[-1].size
        regions = regions[(regions["light"] < LIGHT_SHARE) & ~regions["confirmed"]]
        cells = tuple(
            (regions[axis] / regions["area"] * cells / side).astype(int)
            for axis, cells, side in zip("yx", _CLUTTER_GRID, size, strict=True)
        )
        usual = np.median(self._clutter, axis=0)[cells] if self._clutter else np.zeros(len(regions))
        largest = np.zeros(_CLUTTER_GRID, np.float32)
        np.maximum.at(largest, cells, regions["area"])
        self._clutter.append(cv2.dilate(largest, np.ones((3, 3), np.uint8)))
        plain = regions["evidence"] >= _PLAIN_EVIDENCE_LEVELS * regions["area"]
        if (plain & (regions["area"] >= np.maximum(_CLUTTER_RATIO * usual, _LEAST_PIXELS))).any():
            return Sign.CLEAR
        return Sign.FAINT if (regions["area"] > 2 * usual).any() else Sign.NONE


def _shows_object(detection: Detection) -> bool:
    records = detection.records[1:]
    outlined = records["solid"] & (records["light"] < LIGHT_SHARE)
    crowded = np.count_nonzero(detection.evidence >= LEVEL) > _CROWDED_SHARE * detection.evidence.size
    return bool((records["confirmed"] | outlined).any() or crowded)
