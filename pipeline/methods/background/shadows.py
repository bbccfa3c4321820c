"""Hard shadows: learning how deep they are in this scene, and cutting them off the objects that cast them."""

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats
from saliflow.pipeline.methods.background.kernels import shadows as kernels
from saliflow.pipeline.methods.background.kernels.shadows import DEPTH_STEP, DEPTHS
from saliflow.pipeline.methods.background.regions import Regions, flat, grow, shrink

_BLURRED_PIXELS = 2
"""This close to its outline, any object lets the background through."""
_MEMORY_SAMPLES = 100_000
_LEAST_SAMPLES, _CHANCE_CORRELATION = 100, 5
"""The correlation of n samples must be higher by `_CHANCE_CORRELATION` over the root of n."""
_LEAST_CORRELATION, _LEAST_TEXTURE_SHARE = 0.12, 0.25
_GAP_SHARE = 1 / 16  # of the longer side


class Shadows:
    """The ground's texture shows through a shadow, but not through a dark coat.

    One frame rarely has the texture to tell, so this is summed over time for each depth of darkening.
    """

    def __init__(self) -> None:
        self._sums = np.zeros((4, DEPTHS))
        self.deepest: float | None = None
        """The least ratio of frame to background that is a shadow, or None where none have been seen."""

    def learn(self, objects: Bytes, moving: Bytes, frame: Bytes, residual: Floats) -> None:
        """Only `moving` pixels count, since a chance likeness at rest would count again and again."""
        if not cv2.countNonZero(objects):
            return
        where = np.flatnonzero((shrink(objects, _BLURRED_PIXELS) & moving) > 0)
        self._sums *= np.exp(-len(where) / _MEMORY_SAMPLES)
        kernels.sum_textures(where, flat(frame), flat(residual), objects.shape[1], self._sums)
        # Each depth is pooled with the next lighter one.
        count, known, seen, common = self._sums[:, :-1] + self._sums[:, 1:]
        correlation = _LEAST_CORRELATION + _CHANCE_CORRELATION / np.sqrt(count + 1)
        transparent = common > np.maximum(correlation * np.sqrt(known * seen), _LEAST_TEXTURE_SHARE * known)
        depths = np.flatnonzero(transparent & (count > _LEAST_SAMPLES))
        # The darkest depth is shared with the objects, which hides its texture.
        self.deepest = float((depths[0] - 1) * DEPTH_STEP) if len(depths) else None

    def erase(self, evidence: Bytes, regions: Regions, frame: Bytes, residual: Floats) -> None:
        """Set `evidence` to 0 in the parts of `regions` that are shadows."""
        if self.deepest is None:
            return
        mask, where = regions.mask, regions.where
        bodies, inner = np.zeros_like(mask), shrink(mask, _BLURRED_PIXELS)
        kernels.mark_bodies(
            where, inner.ravel(), flat(frame), flat(residual), mask.shape[1], self.deepest, bodies.ravel()
        )
        # Every shadow has an owner. With none in sight or beyond the frame's edge, it is a dark object.
        owned, labels = np.zeros(regions.count, np.bool_), regions.labels.reshape(mask.shape)
        owned[labels[bodies > 0]] = owned[labels[[0, -1]]] = owned[labels[:, [0, -1]]] = True
        side = int(_GAP_SHARE * max(mask.shape)) | 1
        whole = grow(cv2.morphologyEx(bodies, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8)))
        evidence &= whole | ~regions.select(owned, 1)
