"""A second look at the frames, for what is too faint or brief to be an object. It tells `unsure` from `blank`.

It asks nothing of the method: a few frames a second are compared with the median of their stretch of the video.
"""

from collections import deque
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from saliflow.core.pixels import conform
from saliflow.core.stage import Variable, blank
from saliflow.core.video import Bools, Bytes, Floats, Frame, FrameSpec, Ints, PixelFormat, Size
from saliflow.pipeline.events.objects import Box

GRID = Size(9, 16)
STRENGTH_STEPS = 100
CHANGE = Variable(
    "uint32",
    "at the end of each stretch, the strongest change in each cell (100 is doubtful) and how many frames ago; else 0",
    {"cell_row": GRID.height, "cell_column": GRID.width, "strength_and_age": 2},
    compresses_to=0.01,
)
NO_CHANGE = blank((*GRID, 2), "uint32")

_SAMPLE_SECONDS, _SAMPLES, _SAMPLES_IN_MEDIAN = 0.25, 48, 11
_LONGEST_SIDE, _SPOT_PIXELS = 160, 5
_TEXTURE_WEIGHT = 0.2
"""Leaves and shake shift the texture that is there, so a change counts for less among strong edges."""
_NOISE_LEVELS, _USUAL_SHARE = 0.25, 0.7
"""A change is measured against what this share of the picture's cells stay under, which wind and shake raise."""
_GUST_RATIO, _GUST_LEVELS, _MOST_LEVELS = 2.0, 1.0, 5.0
"""So does an animal that fills the picture, so that level may rise only so far above its median, and in all."""
_DOUBTFUL_RATIO = 4.2
_BRIEFEST_SECONDS = 0.5
"""A change must last about this long, which a raindrop or a flash does not, unless the frames are further apart."""


def strongest(changes: Iterable[Ints], watched: Bools) -> tuple[float, int, Box]:
    """Of each frame's `CHANGE`, the strongest in the `watched` cells: its strength, its frame's position and its cell.

    The cell's edges are in shares of the picture.
    """
    most, position, cell = 0, 0, 0
    for at, change in enumerate(changes):
        if change.any() and (strengths := change[..., 0] * watched).max() > most:
            cell = int(strengths.argmax())
            most, age = change.reshape(-1, 2)[cell].tolist()
            position = max(at - age, 0)
    row, column = divmod(cell, GRID.width)
    edges = (column / GRID.width, row / GRID.height, (column + 1) / GRID.width, (row + 1) / GRID.height)
    return most / STRENGTH_STEPS, position, Box(*edges)


class ChangeMeter:
    """For frames of that `size` and rate, of which one in `stride` is analysed."""

    def __init__(self, size: Size, fps: float, stride: int) -> None:
        self._size = Size(*map(max, size.within(_LONGEST_SIDE), GRID))
        self._stride = stride
        self._apart = stride * max(1, round(_SAMPLE_SECONDS * fps / stride))
        self._must_last = self._apart / fps < _BRIEFEST_SECONDS
        self._samples: deque[tuple[int, Bytes]] = deque(maxlen=_SAMPLES + 2)
        self.stretch = _SAMPLES * self._apart
        """The frames that one measurement covers."""

    def add(self, frame: Frame, layout: PixelFormat) -> None:
        if frame.index % self._apart < self._stride:
            picture = frame.pixels[0] if layout == "ycc" else frame.pixels
            self._samples.append((frame.index, conform(picture, FrameSpec(self._size, "gray"))))

    def forget(self) -> None:
        self._samples.clear()

    def measure(self, frame: int) -> Ints:
        """The value of `CHANGE` for the stretch that ends with that frame."""
        if len(self._samples) < 3:
            return NO_CHANGE
        frames, pictures = zip(*self._samples, strict=True)
        strengths = change_strengths(pictures)
        if self._must_last:
            nearby = np.array([cv2.dilate(each, None) for each in strengths])  # type: ignore[call-overload]
            strengths, frames = np.minimum(strengths[1:-1], np.minimum(nearby[:-2], nearby[2:])), frames[1:-1]
        ages = frame - np.array(frames)[strengths.argmax(axis=0)]
        return np.stack([STRENGTH_STEPS * strengths.max(axis=0), ages], axis=-1).astype(np.uint32)


def change_strengths(pictures: Sequence[Bytes]) -> Floats:
    """For each grey picture and each cell of `GRID`, how far it stands out from their median. 1 is doubtful."""
    spaced = np.sort(pictures[:: -(-len(pictures) // _SAMPLES_IN_MEDIAN)], axis=0)
    usual = spaced[len(spaced) // 2].astype(np.float32)
    edges = cv2.morphologyEx(usual, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    weights = 1 / (1 + _TEXTURE_WEIGHT * cv2.blur(edges, (_SPOT_PIXELS + 2,) * 2))
    changes = np.array([_spots(each, usual) for each in pictures]) * weights
    for axis, cells in enumerate(GRID, 1):
        changes = np.maximum.reduceat(changes, np.arange(cells) * changes.shape[axis] // cells, axis)
    level = np.quantile(changes, _USUAL_SHARE, axis=(1, 2), keepdims=True)
    level = np.minimum(level, min(_GUST_LEVELS + _GUST_RATIO * np.median(level), _MOST_LEVELS))
    return (changes / (_NOISE_LEVELS + level) / _DOUBTFUL_RATIO).astype(np.float32)


def _spots(picture: Bytes, usual: Floats) -> Floats:
    """The size of their difference in small spots, without what the exposure and broad changes of light add."""
    gain = (cv2.meanStdDev(usual)[1].item() + 1) / (cv2.meanStdDev(picture)[1].item() + 1)
    difference = cv2.addWeighted(picture, gain, usual, -1, 0, dtype=cv2.CV_32F)
    broad = max(picture.shape) // 3 | 1
    return cv2.absdiff(cv2.blur(difference, (_SPOT_PIXELS,) * 2), cv2.blur(difference, (broad, broad)))
