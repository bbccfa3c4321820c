"""Loops that measure an object. Its `shape` is a mask whose top left is at `left` and `top` of the map."""

import numpy as np

from saliflow.core.video import Bytes, Ints
from saliflow.pipeline.compiling import kernel

_NEAR_PIXELS = 5


@kernel
def fill_cells(shape: Bytes, side: int, words: Ints) -> None:
    """Set a bit of `words` for each cell of a grid over the shape that is a third as full as the fullest."""
    height, width = shape.shape
    shares, fullest = np.zeros(side * side), 0.0
    for cell in range(side * side):
        row, column = divmod(cell, side)
        part = shape[row * height // side : -(-(row + 1) * height // side)]
        part = part[:, column * width // side : -(-(column + 1) * width // side)]
        for value in part.flat:
            shares[cell] += value
        shares[cell] /= part.size
        fullest = max(fullest, shares[cell])
    for cell in range(side * side):
        if shares[cell] >= fullest / 3:
            words[cell // 32] |= 1 << cell % 32


@kernel
def measure_pixels(
    shape: Bytes,
    left: int,
    top: int,
    reach: int,
    saliency: Bytes,
    stirred: Bytes,
    changed: Bytes,
    taken: Bytes,
) -> tuple[int, int, int]:
    """Its mean saliency; the `stirred` pixels within `reach` of it; and of the scenery around, how much has `changed`.

    `taken` marks what is not scenery. The first and last results are out of 255.
    """
    height, width = shape.shape
    total = area = moved = scenery = restless = 0
    margin = reach + _NEAR_PIXELS
    for y in range(max(top - margin, 0), min(top + height + margin, saliency.shape[0])):
        for x in range(max(left - margin, 0), min(left + width + margin, saliency.shape[1])):
            row, column = y - top, x - left
            own = row >= 0 and column >= 0 and row < height and column < width and shape[row, column] > 0
            if own:
                total, area = total + saliency[y, x], area + 1
            if not taken[y, x]:
                scenery, restless = scenery + 1, restless + (changed[y, x] > 0)
            elif stirred[y, x]:
                moved += own or _any_near(shape, row, column, reach)
    return round(total / area), moved, round(255 * restless / max(scenery, 1))


@kernel
def _any_near(shape: Bytes, row: int, column: int, reach: int) -> bool:
    for y in range(max(row - reach, 0), min(row + reach + 1, shape.shape[0])):
        for x in range(max(column - reach, 0), min(column + reach + 1, shape.shape[1])):
            if shape[y, x]:
                return True
    return False
