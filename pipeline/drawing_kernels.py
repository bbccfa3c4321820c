"""Compiled steps of drawing."""

import numpy as np

from saliflow.pipeline.compiling import exact_kernel


@exact_kernel
def tint(rgb: np.ndarray, saliency: np.ndarray, table: np.ndarray) -> None:
    """In place. For each map value, `table` has an RGB to add and the 256ths of the frame that show through."""
    for y in range(saliency.shape[0]):
        for x in range(saliency.shape[1]):
            value = saliency[y, x]
            if value > 0:
                for channel in range(3):
                    rgb[y, x, channel] = (rgb[y, x, channel] * table[value, 3] >> 8) + table[value, channel]
