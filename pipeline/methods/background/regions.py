"""From per-pixel evidence to connected regions, and what their outlines say about them."""

import cv2
import numpy as np

from saliflow.core.video import Bools, Bytes, Floats
from saliflow.pipeline.methods.background import blob_kernels as kernels
from saliflow.pipeline.methods.background.pixel_kernels import LEVEL
from saliflow.pipeline.methods.background.tune import P

_SQUARE = np.ones((3, 3), np.uint8)


def grow(mask: Bytes, pixels: int = 1) -> Bytes:
    return cv2.dilate(mask, _SQUARE, iterations=pixels)


def solidify(evidence: Bytes, contrast: Bytes) -> Bytes:
    """Evidence without specks and cracks."""
    smooth = cv2.medianBlur(evidence, 3)
    if P['close']:
        smooth = cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, _SQUARE, iterations=P['close'])
    if P['blur']:
        smooth = cv2.GaussianBlur(cv2.min(smooth, P['cap']), (P['blur'],)*2, 0)
    if P['rim']:
        peak = cv2.dilate(contrast, _SQUARE)
        rim = cv2.erode(smooth, _SQUARE, iterations=P['rimw']) < LEVEL
        share = cv2.divide(contrast, peak, scale=LEVEL / P['rim'])
        smooth = np.where(rim, np.minimum(smooth, share), smooth)
    return smooth


def above_level(evidence: Bytes) -> Bytes:
    return cv2.threshold(evidence, LEVEL - 1, 255, cv2.THRESH_BINARY)[1]


class Regions:
    """The connected parts of a mask, numbered from 1. Arrays about them begin with the scenery's entry."""

    def __init__(self, mask: Bytes) -> None:
        self.count, self.labels = cv2.connectedComponents(mask)

    def select(self, chosen: Bools) -> Bytes:
        """The mask of the `chosen` regions."""
        mask = np.zeros(self.labels.shape, np.uint8)
        if chosen.any():
            kernels.paint(self.labels.ravel(), chosen * np.uint8(255), mask.ravel())
        return mask


class Outlines:
    """What the borders of regions say about them. `mask` covers all that is not scenery."""

    def __init__(self, regions: Regions, mask: Bytes, frame: Bytes, residual: Floats) -> None:
        table = np.zeros((regions.count, 5))
        kernels.sum_outlines(regions.labels, mask, frame, residual, table)
        self._shared, self._free, self._seen, self._known, self._step = table.T

    def ghostly(self) -> Bools:
        """Outlined in the plate but not in the frame: something has left."""
        return self._known > P['gv'] * self._seen + P['gf'] * self._free + P['gs'] * self._shared + 2

    def solid(self) -> Bools:
        """Outlined in the frame but not in the plate: something has come."""
        return self._seen > 2 * self._known + 0.3 * self._free

    def faded(self) -> Bools:
        """With hardly a step at the border, as light and shade have."""
        return self._step < P['soft'] * (self._free - self._shared)
