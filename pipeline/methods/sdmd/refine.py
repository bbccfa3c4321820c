"""From the sparse part to a map: a difference of Gaussians in the DCT domain (eqs. 15-17)."""

from functools import lru_cache

import numpy as np
from scipy.fft import dctn, idctn

from saliflow.core.video import Floats


def difference_of_gaussians(image: Floats, *, narrow: float = 2.0, wide: float = 10.0) -> Floats:
    """`image` (y, x) blurred with sigma `narrow`, less the same with sigma `wide`, with mirrored borders."""
    spectrum = dctn(image)
    spectrum *= _response(image.shape, narrow, wide)
    return idctn(spectrum, overwrite_x=True)


@lru_cache(maxsize=8)
def _response(shape: tuple[int, int], narrow: float, wide: float) -> Floats:
    down, across = (np.pi * np.arange(length) / length for length in shape)
    squared = down[:, None] ** 2 + across**2
    response = np.exp(-squared * narrow**2 / 2) - np.exp(-squared * wide**2 / 2)
    return np.where(response > 1e-12, response, 0).astype(np.float32)  # subnormal numbers are slow
