"""Exact DMD over a sliding window, which is what strong forgetting amounts to."""

import math

import numpy as np

from saliflow.core.video import Bytes, Floats
from saliflow.pipeline.methods.sdmd import kernels
from saliflow.pipeline.methods.sdmd.modes import Decomposition, slowest_first

# Far below one grey level in one pixel, yet enough to settle repeated, black and constant frames.
_RIDGE = 1e-2


class WindowDmd:
    """DMD of the last `window` pairs of uint8 snapshots, from their Gram matrix alone.

    The eigenvalues are the roots of the companion polynomial (eq. 2), and each mode is a sum of snapshots.
    """

    def __init__(self, pixels: int, *, window: int = 40) -> None:
        self._ring = np.zeros((window + 1, pixels), np.uint8)
        self._gram = np.zeros((window + 1, window + 1))
        self._slots = np.tile(np.arange(window + 1), 2)
        self._seen = 0

    def update(self, snapshot: Bytes) -> None:
        slots = len(self._ring)
        slot = self._seen % slots
        self._seen += 1
        filled = min(self._seen, slots)
        np.copyto(self._ring[slot], snapshot.ravel(), casting="safe")
        kernels.update_gram(self._ring, slot, filled, self._gram)
        self._order = self._slots[slots + slot + 1 - filled : slots + slot + 1]  # oldest first
        self._polynomial = kernels.companion_polynomial(self._gram, self._order, _RIDGE)

    def background(self) -> Floats:
        """The modulus of the slowest mode's part in the newest snapshot, as (pixel,)."""
        if self._seen == 1:
            return self._ring[0].astype(np.float32)
        root = complex(kernels.real_root_nearest_one(self._polynomial))
        if math.isnan(root.real):
            root = complex(self._eigenvalues()[0])
        weights = kernels.mode_weights(self._polynomial, root)
        real = kernels.weighted_sum(self._ring, self._order, weights.real.copy())
        if root.imag:
            return np.hypot(real, kernels.weighted_sum(self._ring, self._order, weights.imag.copy()))
        return np.abs(real, out=real)

    def decompose(self) -> Decomposition:
        eigenvalues = self._eigenvalues()
        weights = np.array([kernels.mode_weights(self._polynomial, root) for root in eigenvalues], complex)
        parts = self._ring[self._order[:-1]].T @ weights.reshape(len(weights), len(weights)).T
        amplitudes = np.linalg.norm(parts, axis=0)
        return Decomposition(
            eigenvalues, parts / np.where(amplitudes, amplitudes, 1), amplitudes.astype(complex)
        )

    def _eigenvalues(self) -> Floats:
        roots = np.roots(self._polynomial[::-1]).astype(complex)
        return roots[slowest_first(roots)]
