"""Compiled loops over labelled regions. Tables have a row for each label, and row 0 stays empty."""

import numpy as np
from numba import njit

from saliflow.core.video import Bytes, Floats, Ints


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def sum_regions(
    labels: Ints, evidence: Bytes, still: Floats, spread: Floats, earlier: Ints, rank: Floats, table: Floats
) -> None:
    """Area, then sums of evidence, moving pixels, x, y and spread, then the `earlier` region of highest
    `rank` that each region overlaps."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            if label:
                table[label, 0] += 1
                table[label, 1] += evidence[y, x]
                table[label, 2] += still[y, x] == 0
                table[label, 3] += x
                table[label, 4] += y
                table[label, 5] += spread[y, x]
                if rank[earlier[y, x]] > rank[int(table[label, 6])]:
                    table[label, 6] = earlier[y, x]


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def sum_outlines(labels: Ints, mask: Bytes, frame: Bytes, residual: Floats, table: Floats) -> None:
    """Walk each region's border, and compare the colour step across it in the frame and in the plate.

    Columns: the length that meets the rest of `mask`, and the length that meets the scenery; of that, how much
    is an edge in the frame only, and in the plate only; the sum of the residual's step.
    """
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            label = labels[y, x]
            if not label:
                continue
            for side in range(4):
                dy, dx = (side == 0) - (side == 1), (side == 2) - (side == 3)
                out_y, out_x, in_y, in_x = y + 2 * dy, x + 2 * dx, y - 2 * dy, x - 2 * dx
                if not (0 <= out_y < height and 0 <= out_x < width) or labels[y + dy, x + dx]:
                    continue
                if mask[out_y, out_x]:
                    table[label, 0] += 1
                    continue
                if not (0 <= in_y < height and 0 <= in_x < width and labels[in_y, in_x]):
                    in_y, in_x = y, x
                seen = known = new = np.float32(0)
                for channel in range(3):
                    step = np.float32(frame[channel, in_y, in_x]) - np.float32(frame[channel, out_y, out_x])
                    added = residual[channel, in_y, in_x] - residual[channel, out_y, out_x]
                    seen, known, new = seen + abs(step), known + abs(step - added), new + abs(added)
                table[label, 1] += 1
                table[label, 2] += seen > 1.5 * known + 3
                table[label, 3] += known > 1.5 * seen + 3
                table[label, 4] += new


@njit(nogil=True, cache=True)
def paint(labels: Ints, values: Bytes, image: Bytes) -> None:
    """`values[labels]` on flattened images, several times faster than NumPy."""
    for n in range(len(labels)):
        image[n] = values[np.uint32(labels[n])]
