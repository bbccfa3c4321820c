"""Sums, histograms and neighbours of regions. `regions` holds each pixel's region, numbered from 0."""

from functools import cache

import numpy as np

from saliflow.core.video import Floats, Ints
from saliflow.pipeline.methods.hierarchical.kernels.regions import (
    add_rows,
    count_steps,
    mark_neighbours,
    stretch,
)

STEPS = 128


def region_sums(regions: Ints, values: Floats) -> Floats:
    """(region, column) sums of `values` (..., column) over `regions` (...)."""
    flat = _flat(regions, values.shape[:-1])
    sums = np.zeros((flat.max() + 1, values.shape[-1]))
    add_rows(flat, np.ascontiguousarray(values).reshape(len(flat), -1), sums)
    return sums


def soft_counts(
    regions: Ints,
    values: Floats,
    limits: tuple[float, float],
    *,
    bins: int,
    blur: float,
    weights: Floats | None = None,
    circular: bool = False,
    knee: float | None = None,
) -> Floats:
    """(region, bin) pixel counts of `values`, shaped as `regions`. Those past the `limits` count as at them.

    A pixel is shared between bins by a Gaussian, `blur` bins wide, so that a value near the edge of a
    bin makes no contrast with one just across it. With a `knee`, bins are narrowest for values
    within that of 0.
    """
    flat = _flat(regions, values.shape)
    counts = np.zeros((flat.max() + 1, STEPS), np.float32)
    weights = None if weights is None else _pixels(weights.reshape(values.shape))
    count_steps(flat, _pixels(values), float(limits[0]), float(limits[1]), weights, counts)
    return counts @ _shares(limits, bins, blur, circular, knee)


def neighbours(regions: Ints) -> Ints:
    """(pair, 2): the `regions` ([time,] y, x) that share the side of a pixel, each pair once."""
    volume = _flat(regions, regions.shape).reshape(-1, *regions.shape[-2:])
    count = volume.max() + 1
    touching = np.zeros((count, count), bool)
    mark_neighbours(volume, touching)
    return np.ascontiguousarray(np.argwhere(np.triu(touching | touching.T, 1)))


def normalise(values: Floats) -> Floats:
    """`values` stretched linearly to run from 0 to 1. Where none stands out, all are 0."""
    return stretch(np.ascontiguousarray(values, float))


@cache
def _shares(
    limits: tuple[float, float], bins: int, blur: float, circular: bool, knee: float | None
) -> Floats:
    """(step, bin): how the values are shared out, once counted in `STEPS` even steps."""
    scale = np.linspace(*limits, 2 * STEPS + 1)
    if knee:
        scale /= np.abs(scale) + knee
    apart = np.abs(bins * normalise(scale)[1::2, None] - (np.arange(bins) + 0.5))
    if circular:
        apart = np.minimum(apart, bins - apart)
    # The far tails would be subnormal in float32, which is slow.
    shares = np.exp(-0.5 * (apart / blur) ** 2) * (apart < 4 * blur)
    return np.divide(shares, shares.sum(axis=1, keepdims=True), dtype=np.float32)


def _pixels(values: Floats) -> Floats:
    return np.ascontiguousarray(values, np.float32).ravel()


def _flat(regions: Ints, shape: tuple[int, ...]) -> Ints:
    flat = np.ascontiguousarray(regions, np.int32).ravel()
    if regions.shape != shape or flat.min() < 0:
        raise ValueError(f"regions must have the shape {shape} and be numbered from 0")
    return flat
