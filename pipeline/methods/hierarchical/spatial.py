"""The saliency of regions within one frame (Le and Sugimoto, eqs. 1 to 3). Lengths are in pixels."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from scipy.spatial.distance import cdist

from saliflow.core.video import Floats, Ints
from saliflow.pipeline.methods.hierarchical.kernels.pairs import fill_chi_square, fill_geodesic
from saliflow.pipeline.methods.hierarchical.regions import normalise, region_sums

REACH = 4.5
"""Regions more sigmas of colour apart than this count as that far: their similarity is 4e-5."""


def chi_square_distances(histograms: Floats) -> Floats:
    """(region, region): half the sum of (p - q)² / (p + q) over the bins of `histograms` (region, bin)."""
    count, bins = histograms.shape
    padded = np.zeros((count, _whole_vectors(bins)), np.float32)
    padded[:, :bins] = histograms
    distances = np.zeros((count, count), np.float32)
    fill_chi_square(padded, distances)
    return distances


def contrast(histograms: Iterable[Floats], areas: Floats, centres: Floats, *, sigma: float) -> Floats:
    """How much each region differs from the others, from 0 to 1 (eq. 1).

    Large regions count for more, and so do those whose `centres` (region, 2) lie within about `sigma`.
    """
    # With equal weights, the sum of the features' distances is the distance of all their bins together.
    distances = chi_square_distances(np.hstack(list(histograms)))
    nearness = np.exp(cdist(centres, centres, "sqeuclidean") / -(sigma**2), dtype=np.float32)
    return normalise((distances * nearness) @ areas)


def location(regions: Ints, *, sigma: float) -> Floats:
    """The mean, over each of `regions` (y, x), of a Gaussian that is 1 at the centre of the frame."""
    totals, areas = region_sums(regions, _centre_weights(*regions.shape, sigma)).T
    return totals / areas


def objectness(
    colours: Floats, areas: Floats, border_lengths: Floats, pairs: Ints, *, sigma: float
) -> Floats:
    """Near 0 for regions that are part of a surface along the frame's edge, near 1 for enclosed ones.

    This is the boundary connectivity of Zhu, Liang, Wei and Sun (2014). A region spans those that a path
    through touching `pairs` reaches with about `sigma` of change in mean Lab `colours`.
    """
    count = len(colours)
    geodesic = np.full((count, _whole_vectors(count)), REACH, np.float32)
    fill_geodesic(colours / sigma, pairs, border_lengths > 0, REACH, geodesic)
    similarity = np.exp(-0.5 * geodesic**2)[:, :count].astype(float)
    connectivity = similarity @ border_lengths / np.sqrt(similarity @ areas)
    return np.exp(-0.5 * connectivity**2)


def movement(centres: Floats, previous_centres: Floats, *, rate: float) -> Floats:
    """Grows from 1 with the distance that each centre has moved. A new region's previous one is NaN."""
    return np.exp(rate * np.fmax(np.hypot(*(centres - previous_centres).T), 0))


def characteristics(location: Floats, objectness: Floats, movement: Floats) -> Floats:
    """The regional characteristics, from 0 to 1 (eq. 2)."""
    return normalise(location + objectness + movement)


def combine(contrast: Floats, characteristics: Floats) -> Floats:
    """Each region's saliency in this frame alone, from 0 to 1 (eq. 3)."""
    return normalise(contrast * characteristics)


def _whole_vectors(length: int) -> int:
    """A row length that leaves the compiled loops no remainder to finish one value at a time."""
    return length + -length % 32


@lru_cache(maxsize=4)
def _centre_weights(height: int, width: int, sigma: float) -> Floats:
    y, x = np.indices((height, width))
    weights = np.exp(-((x - (width - 1) / 2) ** 2 + (y - (height - 1) / 2) ** 2) / sigma**2)
    return np.stack([weights, np.ones_like(weights)], axis=-1)
