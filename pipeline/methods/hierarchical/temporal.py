"""The adaptive temporal window and the fusion of levels (Le and Sugimoto, eqs. 4 to 6)."""

import cv2
import numpy as np

from saliflow.core.video import Floats, Ints
from saliflow.pipeline.methods.hierarchical.segmentation import Hierarchy

LEAST_STD = 1e-3
"""Pixels a frame. A region whose pixels all have one speed would otherwise divide by zero."""


def follow(values: Floats, previous_labels: Ints, labels: Ints) -> Floats:
    """The last frame's `values` (region, column), reordered for this frame's `labels`. NaN for new regions.

    `previous_labels` are in rising order.
    """
    places = previous_labels[:-1].searchsorted(labels)
    followed = values.take(places, axis=0)
    followed[previous_labels[places] != labels] = np.nan
    return followed


def window_lengths(speed_mean: Floats, speed_std: Floats, *, longest: int, decay: float) -> Floats:
    """Frames of history that each region is smoothed over (eq. 5).

    Fast, coherent motion gets a short window, so that it leaves no trail. A still region gets the longest.
    """
    return longest * np.exp(-decay * speed_mean**2 / np.maximum(speed_std, LEAST_STD))


def smooth(history: Floats, windows: Floats, *, sigma: float) -> Floats:
    """Each region's saliency averaged over its window, by a Gaussian of `sigma` windows (eq. 4).

    `history` is (region, age): this frame first, and NaN before the region began.
    """
    ages = np.arange(history.shape[1])
    counted = (ages <= windows[:, None]) & ~np.isnan(history)
    # A window shorter than one frame holds this frame alone, whatever its width.
    weights = counted * np.exp(-0.5 * (ages / (sigma * np.maximum(windows, 1)[:, None])) ** 2)
    return np.vecdot(weights, np.where(counted, history, 0)) / weights.sum(axis=1)


def fuse(hierarchy: Hierarchy, saliency: list[Floats]) -> Floats:
    """(y, x): the mean over levels of the `saliency` of the region that holds each pixel (eq. 6)."""
    return hierarchy.spread(saliency).mean(axis=0, dtype=np.float32).take(hierarchy.finest)


def gaze_map(saliency: Floats, *, sigma: float) -> Floats:
    """A map (y, x) blurred by `sigma` pixels, to predict gaze. The paper uses 7 on frames of 352x288."""
    return cv2.GaussianBlur(saliency, (0, 0), sigma) if sigma else saliency
