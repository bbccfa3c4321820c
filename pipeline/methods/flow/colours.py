"""The colours of a shot's objects and of its background."""

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats, Ints

LEVELS = 16
BINS = LEVELS**3

_VALUES = np.arange(256)
# Real chroma seldom leaves 128 ± 48, so the bins are spent there.
_CHROMA = np.clip((_VALUES - 80) // 6, 0, LEVELS - 1)
_OFFSETS = np.dstack([_VALUES // LEVELS * LEVELS**2, _CHROMA * LEVELS, _CHROMA]).astype(np.uint16)
_SPREAD = (np.eye(LEVELS) + 0.15 * (np.eye(LEVELS, k=1) + np.eye(LEVELS, k=-1))).astype(np.float32)


def colour_bins(image: Bytes) -> Ints:
    """Each pixel's histogram bin, for a (y, x, YCrCb) image."""
    return cv2.transform(cv2.LUT(image, _OFFSETS), np.ones((1, 3)))


def count_colours(bins: Ints, objectness: Floats) -> Floats:
    """(2, bin): the pixels of each colour that lie on objects, and all of them."""
    flat = bins.ravel().astype(np.intp)
    return np.array([np.bincount(flat, objectness.ravel(), BINS), np.bincount(flat, None, BINS)], np.float32)


def object_share(counts: Floats) -> Floats:
    """For each bin, the chance that a pixel of that colour lies on an object."""
    cube = _SPREAD @ counts.reshape(2, LEVELS, LEVELS, LEVELS) @ _SPREAD
    on_objects, everywhere = (_SPREAD @ cube.reshape(2, LEVELS, -1)).reshape(2, BINS)
    return (on_objects + 0.1) / (everywhere + 5)
