"""From the sparse part to a map: a difference of Gaussians in the DCT domain (eqs. 15-17)."""

from functools import lru_cache

import numpy as np

from saliflow.core.video import Floats

_STOPPED = (
    1e-3  # frequencies that the filter weakens to less than this cannot show in 8 bits, and are left out
)


def difference_of_gaussians(image: Floats, *, narrow: float = 2.0, wide: float = 10.0) -> Floats:
    """`image` (y, x) blurred with sigma `narrow`, less the same with sigma `wide`, with mirrored borders."""
    down, across, response = _filter(image.shape, narrow, wide)
    # At working sizes, products with the cosines beat a fast transform, and most of all at prime lengths.
    return down.T @ ((down @ image @ across.T * response) @ across)


@lru_cache(maxsize=8)
def _filter(shape: tuple[int, int], narrow: float, wide: float) -> tuple[Floats, Floats, Floats]:
    (vertical, down), (horizontal, across) = (_cosines(length, narrow) for length in shape)
    squared = vertical[:, None] ** 2 + horizontal**2
    response = np.exp(-squared * narrow**2 / 2) - np.exp(-squared * wide**2 / 2)
    return down, across, response.astype(np.float32)


def _cosines(length: int, sigma: float) -> tuple[Floats, Floats]:
    """The frequencies that a Gaussian passes, and their rows of the orthonormal DCT-II."""
    frequencies = np.pi * np.arange(length) / length
    frequencies = frequencies[np.exp(-((frequencies * sigma) ** 2) / 2) > _STOPPED]
    rows = np.cos(frequencies[:, None] * (np.arange(length) + 0.5))
    return frequencies, (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
