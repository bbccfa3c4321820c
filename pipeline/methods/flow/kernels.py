"""Loops that NumPy cannot express. All images are C-contiguous float32 unless said otherwise."""

import numpy as np

from saliflow.core.video import Bytes, Floats, Ints
from saliflow.pipeline.compiling import kernel

f32 = np.float32
CHANNEL_WEIGHTS = (1.0, 2.0, 2.0)
"""Of Y, Cr and Cb. Chroma spans half of luma's range in real footage."""


@kernel
def colour_distances(first: Bytes, second: Bytes, out: Floats) -> None:
    """For flat (pixel, YCrCb) images."""
    for n in range(len(out)):
        total = f32(0)
        for channel in range(3):
            total += f32(CHANNEL_WEIGHTS[channel]) * abs(
                f32(first[3 * n + channel]) - second[3 * n + channel]
            )
        out[n] = total


@kernel
def count_colours(image: Bytes, offsets: Ints, objectness: Floats, bins: Ints, counts: Floats) -> None:
    """Each pixel's bin is the sum of the `offsets` (value, channel). `counts` (bin, 2) gets its objectness, and 1."""
    for n in range(len(bins)):
        own = np.uint16(
            offsets[image[3 * n], 0] + offsets[image[3 * n + 1], 1] + offsets[image[3 * n + 2], 2]
        )
        bins[n] = own
        counts[own, 0] += objectness[n]
        counts[own, 1] += f32(1)


@kernel
def narrow_columns(values: Floats, low: Floats, high: Floats) -> None:
    """Narrow each inner pixel's range `low`..`high` by extending the paths above it and below it."""
    height, width = values.shape
    for y, behind in sweeps(height):
        for inner in range(width - 2):
            x = np.uintp(inner + 1)
            here, own_low, own_high = values[y, x], low[y, x], high[y, x]
            bottom, top = min(low[behind, x], here), max(high[behind, x], here)
            narrower = top - bottom < own_high - own_low
            low[y, x] = bottom if narrower else own_low
            high[y, x] = top if narrower else own_high


@kernel
def sweeps(height: int) -> Ints:
    """Each inner row with the one above it, from the top down; and then with the one below it, from the bottom up.

    Given rows that a loop counts, LLVM would ask whether any two overlap, find that they do, and not vectorise.
    """
    inner = max(height - 2, 0)
    rows = np.empty((2 * inner, 2), np.uintp)
    for n in range(inner):
        rows[n, 0], rows[n, 1] = n + 1, n
        rows[inner + n, 0], rows[inner + n, 1] = inner - n, inner - n + 1
    return rows


@kernel
def sum_columns(values: Floats, links: Floats) -> Floats:
    """Each pixel's column, summed with weights that are the product of the `links` in between."""
    height, width = values.shape
    sums, above, below = np.empty_like(values), values[0].copy(), np.zeros(width, np.float32)
    for x in range(width):
        sums[0, x] = above[x]
    for y in range(height - 1):
        for x in range(width):
            sums[y + 1, x] = above[x] = values[y + 1, x] + links[y, x] * above[x]
    for y in np.arange(height - 2, -1, -1):  # an array, for the reason that `sweeps` gives
        for x in range(width):
            below[x] = links[y, x] * (below[x] + values[y + 1, x])
            sums[y, x] += below[x]
    return sums


@kernel
def carry_along_flow(
    values: Floats, flow: Floats, kept: Floats, channels: tuple[int, ...], forward: bool, out: Floats
) -> None:
    """Add a share `kept` of `values` to `out`, both flat (y, x, channel), with bilinear weights.

    Forward in time, each pixel fetches from the end of its flow; backward, it gives to that place, if in view.
    `channels` is a tuple because its length is then known when compiling.
    """
    height, width = kept.shape
    count = len(channels)
    right, below = np.uintp(count), np.uintp(width * count)
    corners, weights = np.empty(width, np.uint32), np.empty((4, width), np.float32)
    for y in range(height):
        line = flow[y].ravel()
        for x in range(width):  # apart from the next loop, which cannot be vectorised
            end_x, end_y = f32(np.int32(x)) + line[2 * x], f32(y) + line[2 * x + 1]
            column, row = min(max(end_x, f32(0)), f32(width - 1)), min(max(end_y, f32(0)), f32(height - 1))
            left, top = min(np.floor(column), f32(width - 2)), min(np.floor(row), f32(height - 2))
            share = kept[y, x] * f32(forward | ((column == end_x) & (row == end_y)))
            across, lower = column - left, (row - top) * share
            upper = share - lower
            weights[0, x], weights[1, x] = upper - upper * across, upper * across
            weights[2, x], weights[3, x] = lower - lower * across, lower * across
            corners[x] = (np.int32(top) * width + np.int32(left)) * count
        for x in range(width):
            own, corner = np.uintp((y * width + x) * count), corners[x]
            shares = weights[0, x], weights[1, x], weights[2, x], weights[3, x]
            for channel in range(count):
                at = corner + np.uintp(channel)
                if forward:
                    out[own + np.uintp(channel)] = (
                        shares[0] * values[at]
                        + shares[1] * values[at + right]
                        + shares[2] * values[at + below]
                        + shares[3] * values[at + below + right]
                    )
                else:
                    value = values[own + np.uintp(channel)]
                    out[at] += shares[0] * value
                    out[at + right] += shares[1] * value
                    out[at + below] += shares[2] * value
                    out[at + below + right] += shares[3] * value
