"""The colours of a shot's objects and of its background."""

import numpy as np

from saliflow.core.video import Bytes, Floats, Ints
from saliflow.pipeline.methods.flow import kernels

LEVELS = 16
BINS = LEVELS**3

_VALUES = np.arange(256)
# Real chroma seldom leaves 128 ± 48, so the bins are spent there.
_CHROMA = np.clip((_VALUES - 80) // 6, 0, LEVELS - 1)
_OFFSETS = np.column_stack([_VALUES // LEVELS * LEVELS**2, _CHROMA * LEVELS, _CHROMA]).astype(np.uint16)
_SPREAD = (np.eye(LEVELS) + 0.15 * (np.eye(LEVELS, k=1) + np.eye(LEVELS, k=-1))).astype(np.float32)


def count_colours(image: Bytes, objectness: Floats) -> tuple[Ints, Floats]:
    """Each pixel's bin, for a (y, x, YCrCb) image; and as (2, bin), how many of each lie on objects, and in all."""
    bins, counts = np.empty(objectness.shape, np.uint16), np.zeros((BINS, 2), np.float32)
    kernels.count_colours(image.ravel(), _OFFSETS, objectness.ravel(), bins.ravel(), counts)
    return bins, counts.T.copy()


def object_share(counts: Floats) -> Floats:
    """For each bin, the chance that a pixel of that colour lies on an object."""
    cube = _SPREAD @ counts.reshape(2, LEVELS, LEVELS, LEVELS) @ _SPREAD
    on_objects, everywhere = (_SPREAD @ cube.reshape(2, LEVELS, -1)).reshape(2, BINS)
    return (on_objects + 0.1) / (everywhere + 5)
