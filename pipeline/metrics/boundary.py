"""DAVIS's boundary F-measure (Perazzi et al. 2016)."""

import math

import cv2
import numpy as np

from saliflow.core.video import Bools, Bytes
from saliflow.pipeline.metrics.weighted import around

TOLERANCE = 0.008
"""How far apart two boundaries may lie and still match, as a fraction of the frame's diagonal."""


def outline(mask: Bools) -> Bytes:
    """1 where a pixel differs from the one to its right, below it, or below and to the right."""
    block = np.ones((2, 2), np.uint8)
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_GRADIENT, block, anchor=(0, 0))


def boundary_f(found: Bools, true: Bools) -> float:
    """The harmonic mean of the shares of each outline that lie near the other."""
    ours, theirs = outline(found), outline(true)
    lengths = cv2.countNonZero(ours), cv2.countNonZero(theirs)
    if 0 in lengths:
        return float(lengths == (0, 0))
    radius = math.ceil(TOLERANCE * math.hypot(*true.shape))
    disk = (np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1]) <= radius).view(np.uint8)
    near = around(theirs, radius)
    precision = cv2.countNonZero(ours[near] & cv2.dilate(theirs[near], disk)) / lengths[0]
    recall = cv2.countNonZero(theirs[near] & cv2.dilate(ours[near], disk)) / lengths[1]
    return 2 * precision * recall / (precision + recall) if precision else 0.0
