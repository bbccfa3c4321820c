"""The structure measure (Fan et al. 2017), from the histograms of four quadrants."""

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats, Ints
from saliflow.pipeline.metrics.histograms import BACKGROUND, EPS, OBJECT, count_pair, moments


def quadrant_pairs(saliency: Bytes, truth: Bytes) -> Ints:
    """(4, 2, 256): the pair of each part of the frame, cut at the object's centroid."""
    mass = cv2.moments((truth == OBJECT).view(np.uint8))
    y, x = (round(mass[axis] / mass["m00"]) + 1 if mass["m00"] else 0 for axis in ("m01", "m10"))
    parts = (np.s_[:y, :x], np.s_[:y, x:], np.s_[y:, :x], np.s_[y:, x:])
    return np.stack([count_pair(saliency[part], truth[part]) for part in parts])


def s_measure(quadrants: Ints, levels: Floats) -> float:
    """The mean of object-aware and region-aware similarity."""
    pair = quadrants.sum(axis=0)
    share = pair[OBJECT].sum() / pair.sum()
    if share in (0, 1):
        mean, _ = moments(pair.sum(axis=0), levels)
        return mean if share else 1 - mean
    objects = share * evenness(pair[OBJECT], levels) + (1 - share) * evenness(pair[BACKGROUND], 1 - levels)
    regions = sum(part.sum() * similarity(part, levels) for part in quadrants if part.any()) / pair.sum()
    return max(0.0, (objects + regions) / 2)


def evenness(counts: Ints, levels: Floats) -> float:
    """1 where every counted level is 1; less as they fall or spread."""
    mean, squares = moments(counts, levels)
    return 2 * mean / (mean**2 + 1 + np.sqrt(squares / max(counts.sum() - 1, 1)) + EPS)


def similarity(pair: Ints, levels: Floats) -> float:
    """SSIM, without its constants, between the map and the mask."""
    pixels, positives = pair.sum(), pair[OBJECT].sum()
    map_mean, map_squares = moments(pair.sum(axis=0), levels)
    mask_mean = positives / pixels
    products = (levels - map_mean) @ (pair[OBJECT] * (1 - mask_mean) - pair[BACKGROUND] * mask_mean)
    degrees = pixels - 1 + EPS
    agreement = 4 * map_mean * mask_mean * products / degrees
    scale = (map_mean**2 + mask_mean**2) * (map_squares + positives * (1 - mask_mean)) / degrees
    return agreement / (scale + EPS) if agreement else float(scale == 0)
