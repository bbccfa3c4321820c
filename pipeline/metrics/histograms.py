"""Counts of map values under the truth, from which most metrics follow without another look at the pixels.

A *pair* is an array (..., 2, 256): the counts of each map value under the background, then under the object.
"""

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats, Ints

BACKGROUND, OBJECT, IGNORED = 0, 1, 2
"""The values of a *truth* image."""

EPS = float(np.spacing(1))
VALUES = np.arange(256)


def count_pair(saliency: Bytes, truth: Bytes) -> Ints:
    """The pair of a uint8 map and a truth image of its size. Ignored pixels are in neither row."""
    if saliency.size == 0:
        return np.zeros((2, 256), np.int64)
    return cv2.calcHist([truth, saliency], [0, 1], None, [2, 256], [0, 2, 0, 256]).astype(np.int64)


def levels_of(saliency: Bytes, *, stretch: bool) -> Floats:
    """What each uint8 value stands for, from 0 to 1. A constant map cannot be stretched and stays."""
    levels = VALUES / 255
    low, high = (levels[saliency.min()], levels[saliency.max()]) if stretch else (0, 0)
    return np.clip((levels - low) / (high - low), 0, 1) if high > low else levels


def requantise(pair: Ints, levels: Floats) -> Ints:
    """The pair of the stretched map as uint8, truncated as the published evaluation tools do."""
    bins = (levels * 255).astype(np.uint8)
    return np.stack([np.bincount(bins, counts, 256) for counts in pair]).astype(np.int64)


def moments(counts: Ints, levels: Floats) -> tuple[float, float]:
    """The mean of the counted levels, and their summed squared deviation: exactly 0 if all are alike."""
    total = counts.sum()
    if total == 0:
        return 0.0, 0.0
    mean = levels @ (counts / total)
    return mean, counts @ (levels - mean) ** 2


def ratio(numerator: Floats, denominator: Floats, otherwise: float = 0.0) -> Floats:
    result = np.full(np.broadcast(numerator, denominator).shape, otherwise)
    return np.divide(numerator, denominator, out=result, where=denominator != 0)


def mean_absolute_error(pair: Ints, levels: Floats) -> float:
    return (pair[BACKGROUND] @ levels + pair[OBJECT] @ (1 - levels)) / pair.sum()
