"""Maps for frames as they arrive."""

import math

import numpy as np

from saliflow.core.errors import InputError
from saliflow.core.method import Method
from saliflow.core.pixels import conform, enlarge_into
from saliflow.core.stage import Row
from saliflow.core.video import Bytes, Frame, VideoInfo
from saliflow.pipeline.stepping import Stepper
from saliflow.stores.sources.levels import Levels
from saliflow.stores.sources.timeline import IncreasingTime
from saliflow.stores.sources.video import checked_size


class Stream:
    """A causal method and what it remembers. The first frame sets the size of all maps."""

    def __init__(self, method: Method, fps: float) -> None:
        self._method, self._fps = method, fps
        self._stepper: Stepper | None = None
        self._count = 0
        self._time = IncreasingTime(fps)
        self.row: Row = {}
        """All that the method gave for the last frame, at its working size."""

    def push(self, frame: np.ndarray, time: float | None = None) -> Bytes:
        """The uint8 map (y, x) of a uint8 RGB or grey frame. `time` is in seconds, on any clock."""
        frame = np.asarray(frame)
        if (
            frame.dtype != np.uint8
            or frame.ndim not in (2, 3)
            or (frame.ndim == 3 and frame.shape[2] not in (1, 3, 4))
        ):
            raise InputError(
                f"a frame is uint8 of shape (y, x) or (y, x, rgb), not {frame.dtype} of {frame.shape}"
            )
        size = checked_size(frame.shape[0], frame.shape[1], "stream")
        if time is not None and not math.isfinite(time):
            raise InputError(f"a frame's time is a number of seconds, not {time}")
        if self._stepper is None:
            self._info = VideoInfo(size, self._fps)
            self._spec = self._method.spec(self._info)
            self._stepper = Stepper(self._method, self._info)
        pixels = conform(Levels().apply(frame), self._spec)
        if np.may_share_memory(pixels, frame):  # capture loops reuse their buffer
            pixels = pixels.copy()
        self.row = self._stepper.step(Frame(self._count, self._time.advance(time), pixels))
        self._count += 1
        return enlarge_into(np.zeros(self._info.size, np.uint8), self.row["saliency"])
