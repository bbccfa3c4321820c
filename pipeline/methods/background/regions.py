"""From per-pixel evidence to connected regions, and what their outlines say about them."""

import cv2
import numpy as np

from saliflow.core.video import Bools, Bytes, Floats
from saliflow.pipeline.methods.background.kernels.pixels import LEVEL, trim
from saliflow.pipeline.methods.background.kernels.regions import OUTLINE, paint, sum_outlines

_SQUARE = np.ones((3, 3), np.uint8)


def flat(planes: Floats) -> Floats:
    """(channel, y, x) as (channel, pixel), sharing its memory."""
    return planes.reshape(len(planes), -1)


def grow(mask: Bytes, pixels: int = 1) -> Bytes:
    return cv2.dilate(mask, _SQUARE, iterations=pixels)


def above_level(evidence: Bytes) -> Bytes:
    return cv2.threshold(evidence, LEVEL - 1, 255, cv2.THRESH_BINARY)[1]


def solidify(evidence: Bytes, contrast: Bytes) -> Bytes:
    """Evidence without specks and cracks, and without the halo that blur gives an object of high contrast."""
    solid = cv2.medianBlur(evidence, 3)
    _, top, _, height = cv2.boundingRect(above_level(solid))
    if height:
        band = slice(max(top - 3, 0), top + height + 3)
        closed = cv2.morphologyEx(
            cv2.threshold(solid[band], 2 * LEVEL, 0, cv2.THRESH_TRUNC)[1], cv2.MORPH_CLOSE, _SQUARE
        )
        smooth, contrast = cv2.GaussianBlur(closed, (3, 3), 0), contrast[band]
        trim(
            smooth.ravel(),
            cv2.erode(smooth, _SQUARE).ravel(),
            contrast.ravel(),
            grow(contrast).ravel(),
            solid[band].ravel(),
        )
    return solid


def fill_holes(saliency: Bytes, objects: Bytes, evidence: Bytes) -> None:
    """Where `objects` enclose a hole, weak evidence is enough."""
    left, top, width, height = cv2.boundingRect(objects)
    box = np.s_[top : top + height, left : left + width]
    outside: Bytes = cv2.copyMakeBorder(objects[box], 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(0,))
    cv2.floodFill(outside, None, (0, 0), (255,))
    if cv2.countNonZero(outside) < outside.size:
        enclosed = cv2.subtract(evidence[box], outside[1:-1, 1:-1])
        saliency[box] = cv2.max(saliency[box], cv2.convertScaleAbs(enclosed, alpha=5))


class Regions:
    """The connected parts of a mask, numbered from 1. Arrays about them begin with an entry for the rest."""

    def __init__(self, mask: Bytes) -> None:
        self.mask = mask
        self.where = mask.ravel().astype(np.bool_).nonzero()[0]
        self.count, labels = 1, np.zeros(mask.shape, np.int32)
        if len(self.where):
            band = slice(self.where[0] // mask.shape[1], self.where[-1] // mask.shape[1] + 1)
            self.count, _ = cv2.connectedComponents(mask[band], labels[band])
        self.labels = labels.ravel()

    def select(self, chosen: Bools) -> Bytes:
        """The mask of the `chosen` regions."""
        mask = np.zeros(self.mask.shape, np.uint8)
        paint(self.where, self.labels, chosen.copy(), mask.ravel())
        return mask


class Outlines:
    """What their borders and texture say about regions. `mask` covers all that is not scenery."""

    def __init__(self, regions: Regions, mask: Bytes, frame: Bytes, residual: Floats) -> None:
        self._sums = np.zeros(regions.count, OUTLINE)
        sum_outlines(
            regions.where,
            regions.labels,
            mask.ravel(),
            flat(frame),
            flat(residual),
            mask.shape[1],
            self._sums,
        )

    def ghostly(self) -> Bools:
        """Outlined in the plate but not in the frame: something has left."""
        sums = self._sums
        return sums["known"] > 2 * sums["seen"] + 0.3 * (sums["free"] + sums["shared"]) + 2

    def solid(self) -> Bools:
        """Outlined in the frame but not in the plate: something has come."""
        sums = self._sums
        return sums["seen"] > 2 * sums["known"] + 0.3 * sums["free"]

    def plausible(self) -> Bools:
        """Outlined more in the frame than in the plate."""
        return self._sums["seen"] > self._sums["known"]

    def soft(self) -> Bools:
        """Fading out at the border, as moving light and shade do. If `sheer` too, a sharper border will do."""
        sums = self._sums
        return (sums["step"] < (0.5 + 0.3 * self.sheer()) * sums["depth"]) & (sums["free"] > sums["shared"])

    def sheer(self) -> Bools:
        """Letting the plate's texture through."""
        sums = self._sums
        return sums["both"] > 0.78 * np.sqrt(sums["new"] * sums["old"]) + 50
