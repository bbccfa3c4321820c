"""From per-pixel evidence to connected regions."""

import cv2
import numpy as np

from saliflow.core.video import Bools, Bytes, Floats
from saliflow.pipeline.methods.background.kernels import filters
from saliflow.pipeline.methods.background.kernels.pixels import LEVEL
from saliflow.pipeline.methods.background.kernels.regions import paint_times
from saliflow.pipeline.methods.background.kernels.runs import find_regions, paint

_SQUARE = np.ones((3, 3), np.uint8)


def flat(planes: Floats) -> Floats:
    """(channel, y, x) as (channel, pixel), sharing its memory."""
    return planes.reshape(len(planes), -1)


def grow(mask: Bytes, pixels: int = 1) -> Bytes:
    return filters.grow(mask, pixels)


def shrink(mask: Bytes, pixels: int) -> Bytes:
    """Also away from the frame's border."""
    return cv2.erode(mask, _SQUARE, iterations=pixels, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))


def above_level(evidence: Bytes) -> Bytes:
    return cv2.threshold(evidence, LEVEL - 1, 255, cv2.THRESH_BINARY)[1]


class Regions:
    """The connected parts of a mask of 0 and 255, numbered from 1. Entry 0 of an array about them is for the rest."""

    def __init__(self, mask: Bytes) -> None:
        self.mask = mask
        self.count, self._runs, self.where, self.labels = find_regions(mask)

    def select(self, chosen: Bools, margin: int = 0) -> Bytes:
        """The mask of the `chosen` regions, grown by `margin`."""
        mask = np.zeros(self.mask.shape, np.uint8)
        paint(self._runs, np.ascontiguousarray(chosen), margin, mask)
        return mask

    def dated(self, times: Floats, *, after: float = -np.inf, before: float = np.inf) -> Bytes:
        """The mask of the regions' pixels whose `times` (y, x) lie between `after` and `before`."""
        mask = np.zeros(self.mask.shape, np.uint8)
        paint_times(self.where, times.ravel(), float(after), float(before), mask.ravel())
        return mask
