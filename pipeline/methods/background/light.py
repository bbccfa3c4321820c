"""The light on the scene, against that on the plate: a smooth gain on luma and one tint."""

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats, Size
from saliflow.pipeline.methods.background.pixel_kernels import sum_cells
from saliflow.pipeline.methods.background.tune import P

_CELLS = 20


def _median(values: Floats) -> float:
    """One of the middle values, in a tenth of the time that `np.median` takes on a short array."""
    return float(np.sort(values)[len(values) // 2])


class Light:
    def __init__(self, size: Size) -> None:
        self.size = size
        grid = Size(max(1, size.height // 4), max(1, size.width // 4)).within(_CELLS)
        self._sums = np.empty((8, *grid), np.float32)
        self._cells = np.ones(grid, np.float32)
        self.gain = np.ones(size, np.float32)
        self.tint = np.zeros(2, np.float32)

    def fit(self, frame: Bytes, plate: Floats, hidden: Bytes) -> None:
        """Follow the cells that are in view and that a gain explains. The others move with them."""
        sum_cells(frame, plate, hidden, 0, self._sums)
        count, seen, known, seen_power, product, known_power, red, blue = self._sums
        count = np.maximum(count, 1)
        gains = (seen + 1) / (known + 1)
        misfit = (seen_power - 2 * gains * product + gains * gains * known_power) / count
        usable = count > 0.25 * self.size.area / count.size / 2
        if not usable.any():
            return
        usable &= misfit <= 4 * _median(misfit[usable]) + 16
        overall = _median((gains / self._cells)[usable])
        cells = np.where(usable, gains, cv2.blur(self._cells, (3, 3)) * np.float32(overall))
        # The median drops what is smaller than a few cells, which is an object rather than light.
        self._cells = cv2.medianBlur(cells, 5)
        if not P['gainmed']:
            self._cells[:] = _median(gains[usable])
        cv2.resize(self._cells, self.size[::-1], self.gain)
        self.tint[:] = _median((red / count)[usable]), _median((blue / count)[usable])
