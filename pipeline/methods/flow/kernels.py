"""Loops that NumPy cannot express. All images are C-contiguous float32 unless said otherwise."""

import numpy as np

from saliflow.core.video import Floats
from saliflow.pipeline.compiling import kernel


@kernel
def relax_barriers(values: Floats, low: Floats, high: Floats, passes: int) -> None:
    """Raster scans that narrow each inner pixel's range `low`..`high` along a path from the border."""
    height, width = values.shape
    for scan in range(passes):
        step = 1 - 2 * (scan % 2)
        for row in range(1, height - 1):
            y = row if step > 0 else height - 1 - row
            here, lows, highs = values[y], low[y], high[y]
            lows_behind, highs_behind = low[y - step], high[y - step]
            for x in range(width - 2):
                bottom, top = min(lows_behind[x + 1], here[x + 1]), max(highs_behind[x + 1], here[x + 1])
                narrower = top - bottom < highs[x + 1] - lows[x + 1]
                lows[x + 1] = bottom if narrower else lows[x + 1]
                highs[x + 1] = top if narrower else highs[x + 1]
            start = 0 if step > 0 else width - 1
            bottom, top = lows[start], highs[start]
            for column in range(1, width - 1):
                at = np.uintp(start + step * column)
                bottom, top = min(bottom, here[at]), max(top, here[at])
                narrower = top - bottom < highs[at] - lows[at]
                bottom, top = (bottom if narrower else lows[at]), (top if narrower else highs[at])
                lows[at], highs[at] = bottom, top


@kernel
def sum_columns(values: Floats, links: Floats, sums: Floats, below: Floats) -> None:
    """Each pixel's column, summed with weights that are the product of the `links` in between."""
    height, width = values.shape
    for x in range(width):
        sums[0, x] = values[0, x]
        below[x] = 0
    for y in range(height - 1):
        link, value, above, out = links[y], values[y + 1], sums[y], sums[y + 1]
        for x in range(width):
            out[x] = value[x] + link[x] * above[x]
    for y in range(height - 2, -1, -1):
        link, value, out = links[y], values[y + 1], sums[y]
        for x in range(width):
            below[x] = link[x] * (below[x] + value[x])
            out[x] += below[x]


@kernel
def scatter(pairs: Floats, flow: Floats, out: Floats) -> None:
    """Add each pixel of `pairs` (y, x, 2) to the four pixels of `out` around the end of its flow."""
    height, width = flow.shape[:2]
    for y in range(height):
        for x in range(width):
            column, row = np.float32(x) + flow[y, x, 0], np.float32(y) + flow[y, x, 1]
            if 0 <= column <= width - 1 and 0 <= row <= height - 1:
                left, top = np.uintp(column), np.uintp(row)
                right = np.uintp(min(int(column) + 1, width - 1))
                bottom = np.uintp(min(int(row) + 1, height - 1))
                across, down = column - np.float32(left), row - np.float32(top)
                for channel in range(2):
                    lower = pairs[y, x, channel] * down
                    upper = pairs[y, x, channel] - lower
                    out[top, left, channel] += upper - upper * across
                    out[top, right, channel] += upper * across
                    out[bottom, left, channel] += lower - lower * across
                    out[bottom, right, channel] += lower * across
