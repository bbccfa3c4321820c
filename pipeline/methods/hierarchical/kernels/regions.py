"""Loops over the pixels of regions."""

import numpy as np

from saliflow.core.video import Bools, Floats, Ints
from saliflow.pipeline.compiling import exact_kernel


@exact_kernel
def add_rows(regions: Ints, rows: Floats, sums: Floats) -> None:
    for row in range(len(regions)):
        region = np.uint32(regions[row])
        for column in range(rows.shape[1]):
            sums[region, column] += rows[row, column]


@exact_kernel
def count_steps(
    regions: Ints, values: Floats, low: float, high: float, weights: Floats | None, counts: Floats
) -> None:
    """Add each weight, or 1, to its region's row of `counts`, whose columns divide `low` to `high`."""
    steps = np.empty(len(regions), np.uint32)
    width = counts.shape[1]
    offset, scale = np.float32(low), np.float32(width / (high - low))
    for pixel in range(len(regions)):
        step = max(np.int32(0), min(np.int32((values[pixel] - offset) * scale), np.int32(width - 1)))
        steps[pixel] = regions[pixel] * width + step
    # Neighbours often fall in one step. Taking pixels from four places in turn spares the wait.
    flat, quarter = counts.reshape(-1), len(regions) // 4
    for pixel in range(quarter):
        for part in range(4):
            place = np.uint32(pixel + part * quarter)
            flat[steps[place]] += np.float32(1) if weights is None else weights[place]
    for pixel in range(4 * quarter, len(regions)):
        flat[steps[pixel]] += np.float32(1) if weights is None else weights[pixel]


@exact_kernel
def mark_neighbours(regions: Ints, touching: Bools) -> None:
    """Set `touching[i, j]` where a pixel of region j lies right of or below one of region i."""
    frames, height, width = regions.shape
    for t in range(frames):
        for y in range(height):
            row, below = regions[t, y], regions[t, min(y + 1, height - 1)]
            for x in range(width):
                touching[np.uint32(row[x]), np.uint32(below[x])] = True
            for x in range(width - 1):
                touching[np.uint32(row[x]), np.uint32(row[x + 1])] = True


@exact_kernel
def stretch(values: Floats) -> Floats:
    low = high = values[0]
    for value in values:
        low, high = min(low, value), max(high, value)
    stretched = np.empty(len(values))
    for index in range(len(values)):
        # Differences that are only rounding must not be stretched.
        stretched[index] = (values[index] - low) / (high - low) if high - low > 1e-6 * abs(high) else 0
    return stretched
