"""Loops over the pixels of regions and over pairs of regions."""

import numpy as np
from numba import njit

from saliflow.core.video import Bools, Floats, Ints


@njit(nogil=True, cache=True)
def add_rows(regions: Ints, rows: Floats, sums: Floats) -> None:
    for row in range(len(regions)):
        region = np.uint32(regions[row])
        for column in range(rows.shape[1]):
            sums[region, column] += rows[row, column]


@njit(nogil=True, cache=True)
def count_steps(regions: Ints, positions: Floats, weights: Floats, counts: Floats) -> None:
    """Add each weight to its region's row of `counts`, whose columns divide 0..1 evenly."""
    steps = counts.shape[1]
    for pixel in range(len(regions)):
        step = max(0, min(int(positions[pixel] * steps), steps - 1))
        counts[np.uint32(regions[pixel]), np.uint32(step)] += weights[pixel]


@njit(nogil=True, cache=True)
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


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def chi_square(one: Floats, other: Floats) -> float:
    total = np.float32(0)
    for column in range(len(one)):
        total += (one[column] - other[column]) ** 2 / (one[column] + other[column] + np.float32(1e-20))
    return float(total) / 2


@njit(nogil=True, cache=True)
def fill_chi_square(histograms: Floats, distances: Floats) -> None:
    for one in range(len(histograms)):
        for other in range(one):
            distances[one, other] = distances[other, one] = chi_square(histograms[one], histograms[other])


@njit(nogil=True, cache=True, fastmath=True)
def shorten_paths(lengths: Floats, reach: float) -> None:
    """Floyd and Warshall's shortest paths, in place. Those longer than `reach` may stay too long."""
    onward = np.empty(len(lengths), np.float32)
    for via in range(len(lengths)):
        for end in range(len(lengths)):
            onward[end] = lengths[via, end]
        for start in range(len(lengths)):
            first = onward[start]
            if first <= reach:
                for end in range(len(lengths)):
                    lengths[start, end] = min(lengths[start, end], first + onward[end])
