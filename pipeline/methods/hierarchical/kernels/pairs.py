"""Loops over all pairs of regions. The inner ones run along a row, so that they vectorise."""

import numpy as np

from saliflow.core.video import Bools, Floats, Ints
from saliflow.pipeline.compiling import exact_kernel, kernel


@kernel
def chi_square(one: Floats, other: Floats) -> float:
    total = np.float32(0)
    for column in range(len(one)):
        total += (one[column] - other[column]) ** 2 / (one[column] + other[column] + np.float32(1e-20))
    return float(total) / 2


@exact_kernel
def fill_chi_square(histograms: Floats, distances: Floats) -> None:
    for one in range(len(histograms)):
        for other in range(one):
            distances[one, other] = distances[other, one] = chi_square(histograms[one], histograms[other])


@kernel
def fill_geodesic(colours: Floats, pairs: Ints, on_border: Bools, reach: float, lengths: Floats) -> None:
    """Floyd and Warshall's shortest paths, for those below `reach`, with which `lengths` is filled."""
    count = len(lengths)
    for pair in range(len(pairs)):
        _link(colours, pairs[pair, 0], pairs[pair, 1], lengths)
    for one in range(count):
        lengths[one, one] = 0
        for other in range(one if on_border[one] else 0):
            if on_border[other]:
                _link(colours, one, other, lengths)
    onward = np.empty(lengths.shape[1], np.float32)
    for via in range(count):
        for end in range(len(onward)):
            onward[end] = lengths[via, end]
        for start in range(count):
            first = onward[start]
            if first < reach:
                for end in range(len(onward)):
                    lengths[start, end] = min(lengths[start, end], first + onward[end])


@kernel
def _link(colours: Floats, one: int, other: int, lengths: Floats) -> None:
    squared = 0.0
    for channel in range(colours.shape[1]):
        squared += (colours[one, channel] - colours[other, channel]) ** 2
    lengths[one, other] = lengths[other, one] = min(np.sqrt(squared), lengths[one, other])
