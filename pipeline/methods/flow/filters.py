"""Image operations that the cues share."""

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats
from saliflow.pipeline.methods.flow import kernels


def colour_distance(first: Bytes, second: Bytes) -> Floats:
    """Weighted L1 distance between two (y, x, YCrCb) images."""
    distances = np.empty(first.shape[:2], np.float32)
    kernels.colour_distances(first.ravel(), second.ravel(), distances.ravel())
    return distances


def ramp(values: Floats, low: float, high: float) -> Floats:
    """0 up to `low`, rising evenly to 1 at `high`."""
    return ((values - low) * (1 / (high - low))).clip(0, 1)


def peak(values: Floats) -> float:
    """The level of the strongest object: the top hundredth of the picture, or more for a smaller one."""
    sample = values[::3, ::3].ravel()
    return max(quantile(sample, 0.99), float(sample.max()) / 3)


def quantile(values: Floats, share: float) -> float:
    """One of the values, in a fraction of the time that `np.quantile` takes."""
    rank = int(share * values.size)
    return float(np.partition(values.ravel(), rank)[rank])


def barrier_distance(values: Floats, *, border_share: float = 1.0) -> Floats:
    """The least range of values on a path from the border (after Zhang et al. 2015).

    Paths run along a column, a row and a column. Such scans vectorise, and winding paths score no better.
    Every path's range includes `border_share` times the value where it starts. Below 1, a region far
    from zero keeps some distance even though it touches the border.
    """
    start = values * np.float32(border_share)
    low, high = np.minimum(values, start), np.maximum(values, start)
    high[1:-1, 1:-1] = 1e9
    kernels.narrow_columns(values, low, high)
    for turned in (cv2.transpose(values), values):
        low, high = cv2.transpose(low), cv2.transpose(high)
        kernels.narrow_columns(turned, low, high)
    return high - low


class EdgeAwareBlur:
    """A weighted mean that does not cross the edges of `image` (y, x, YCrCb).

    A pixel's weight falls by a factor of e for every `reach` pixels and every 30 levels of colour change
    (fewer in a dim picture) on the way to it, as in the domain transform of Gastal and Oliveira (2011).
    """

    def __init__(self, image: Bytes, *, reach: float):
        contrast = min(max(0.8 * cv2.meanStdDev(image[::4, ::4, 0])[1].item(), 6), 30)
        # With the image taken for one long row, the last column's link leads nowhere.
        down, across = np.empty((2, *image.shape[:2]), np.float32)
        for links, step in ((down, image.shape[1]), (across, 1)):
            kernels.colour_distances(image.ravel(), image.ravel()[3 * step :], links.ravel()[:-step])
            links.ravel()[-step:] = 0
            cv2.exp(links * (-1 / contrast) - 1 / reach, links)
        self._down, self._across = down, cv2.transpose(across)
        self._total = self._sum(np.ones(image.shape[:2], np.float32))

    def __call__(self, values: Floats) -> Floats:
        return self._sum(values) / self._total

    def _sum(self, values: Floats) -> Floats:
        values = cv2.transpose(kernels.sum_columns(values, self._down))
        values = cv2.transpose(kernels.sum_columns(values, self._across))
        return kernels.sum_columns(values, self._down)
