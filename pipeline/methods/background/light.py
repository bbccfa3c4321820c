"""The light on the scene, against that on the plate: a smooth gain and one tint."""

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats, Size
from saliflow.pipeline.methods.background.kernels.light import SUMS, fit_cells, sum_cells
from saliflow.pipeline.methods.background.kernels.pixels import PEDESTAL

_CELLS = 20


def _median(values: Floats) -> Floats:
    """A middle value along the last axis, in a fraction of the time that `np.median` takes on short arrays."""
    return np.sort(values)[..., values.shape[-1] // 2]


class Light:
    """`gain` (y, x) scales the plate about black and grey; `tint` is then added to Cr and Cb."""

    def __init__(self, size: Size) -> None:
        self.size = size
        grid = Size(max(1, size.height // 4), max(1, size.width // 4)).within(_CELLS)
        self._sums = np.empty((SUMS, *grid), np.float32)
        self._fits = np.empty((5, *grid), np.float32)
        self._cells = np.ones(grid, np.float32)
        self.gain = np.ones(size, np.float32)
        self.tint = np.zeros(2, np.float32)

    def fit(self, frame: Bytes, plate: Floats, hidden: Bytes) -> None:
        """Follow the cells that are in view and that a gain explains. The others move with them."""
        sum_cells(frame, plate, hidden, self._sums)
        fit_cells(self._sums.reshape(SUMS, -1), self._cells.ravel(), self._fits.reshape(5, -1))
        step, misfit, _, _, likeness = self._fits
        in_view = self._sums[0] > self.size.area / self._cells.size / 8
        if not in_view.any():
            return
        overall, usual_misfit, *self.tint[:] = _median(self._fits[:4, in_view])
        certain = in_view & (likeness > 0.9)
        usable = certain | (in_view & (misfit <= 4 * usual_misfit + 0.003))
        gains = np.where(usable, step * self._cells, overall * cv2.blur(self._cells, (3, 3))).clip(1 / 32, 32)
        # On plain ground only size tells light from an object, and the median drops what is a few cells wide.
        self._cells = np.where(certain, gains, cv2.medianBlur(gains, 5))
        cv2.resize(self._cells, self.size[::-1], self.gain)

    def bake(self, plate: Floats) -> None:
        """Move the overall gain into `plate` once it is far from 1, as at dusk and dawn."""
        overall = cv2.mean(self._cells)[0]
        if not 0.7 < overall < 1.4:
            zero = np.array([-PEDESTAL, 128, 128], np.float32)[:, None, None]
            plate[:] = (plate - zero) * overall + zero
            self._cells /= overall
            self.gain /= overall
