"""From per-pixel evidence to connected regions, and what their outlines say about them."""

import cv2
import numpy as np

from saliflow.core.video import Bools, Bytes, Floats
from saliflow.pipeline.methods.background.kernels.pixels import LEVEL, trim
from saliflow.pipeline.methods.background.kernels.regions import OUTLINE, sum_outlines
from saliflow.pipeline.methods.background.tune import P

_SQUARE = np.ones((3, 3), np.uint8)


def flat(planes: Floats) -> Floats:
    return planes.reshape(len(planes), -1)


def grow(mask: Bytes, pixels: int = 1) -> Bytes:
    return cv2.dilate(mask, _SQUARE, iterations=pixels)


def above_level(evidence: Bytes) -> Bytes:
    return cv2.threshold(evidence, LEVEL - 1, 255, cv2.THRESH_BINARY)[1]


def solidify(evidence: Bytes, contrast: Bytes) -> Bytes:
    """Evidence without specks and cracks, and without the halo that blur gives an object of high contrast."""
    solid = cv2.medianBlur(evidence, 3)
    if solid.max() >= LEVEL:
        solid = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, _SQUARE, iterations=P['close'])
        solid = cv2.GaussianBlur(cv2.threshold(solid, P['cap'], 0, cv2.THRESH_TRUNC)[1], (3, 3), 0)
        trim(contrast.ravel(), grow(contrast).ravel(), cv2.erode(solid, _SQUARE).ravel(), P['rim'], solid.ravel())
    return solid


def holes(mask: Bytes) -> Bytes:
    """What `mask` encloses."""
    filled = np.zeros_like(mask)
    cv2.drawContours(filled, cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, 255, cv2.FILLED)
    return filled ^ mask


class Regions:
    """The connected parts of a mask, numbered from 1. Arrays about them begin with an entry for the rest."""

    def __init__(self, mask: Bytes) -> None:
        self.mask = mask
        self.where = mask.ravel().astype(np.bool_).nonzero()[0]
        if len(self.where):
            self.count, labels = cv2.connectedComponents(mask, ltype=cv2.CV_16U if mask.size < 1 << 18 else cv2.CV_32S)
        else:
            self.count, labels = 1, np.zeros(mask.shape, np.uint16)
        self.labels = labels.ravel()

    def select(self, chosen: Bools) -> Bytes:
        """The mask of the `chosen` regions."""
        count = np.count_nonzero(chosen[1:])
        if count == self.count - 1:
            return self.mask
        mask = np.zeros(self.mask.shape, np.uint8)
        if count:
            mask.ravel()[self.where] = (chosen * np.uint8(255)).take(self.labels.take(self.where))
        return mask


class Outlines:
    """What their borders and texture say about regions. `mask` covers all that is not scenery."""

    def __init__(self, regions: Regions, mask: Bytes, frame: Bytes, residual: Floats) -> None:
        self._sums = np.zeros(regions.count, OUTLINE)
        sum_outlines(regions.where, regions.labels, mask.ravel(), flat(frame), flat(residual), mask.shape[1], self._sums)

    def ghostly(self) -> Bools:
        """Outlined in the plate but not in the frame: something has left."""
        sums = self._sums
        return sums["known"] > P['gv'] * sums["seen"] + P['gf'] * sums["free"] + P['gs'] * sums["shared"] + 2

    def solid(self) -> Bools:
        """Outlined in the frame but not in the plate: something has come."""
        sums = self._sums
        return sums["seen"] > 2 * sums["known"] + 0.3 * sums["free"]

    def sheer(self) -> Bools:
        """Fading out at the border, or letting the plate's texture through: light or shade."""
        sums = self._sums
        fading = (sums["step"] < P['soft'] * sums["depth"]) & (sums["free"] > sums["shared"])
        return fading | (sums["both"] > P['ncc'] * np.sqrt(sums["new"] * sums["old"]) + 50)
