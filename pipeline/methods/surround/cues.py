"""How a pixel differs from its surroundings, and the score that the cues make together."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from saliflow.core.pixels import resize
from saliflow.core.video import Bytes, Floats, Size
from saliflow.pipeline.methods.flow.filters import EdgeAwareBlur, colour_distance
from saliflow.pipeline.methods.flow.kernels import CHANNEL_WEIGHTS
from saliflow.pipeline.methods.surround import kernels

# Lengths are shares of the square root of the frame's area.
SURROUND_SIDE = 0.46
EDGE_REACH, TEXTURE_BLUR, ENCLOSURE_BLUR = 0.03, 0.02, 0.04
NOISE_BLUR_PIXELS = 0.8
DRAINING_ROUNDS = 2
FLOOR_SHARE = 0.03
"""Of each cue's highest value. It is added to the cue, so that none has a veto."""


class Cues(NamedTuple):
    """Four maps. A subject scores on all of them, and waves, smoke, snow or a lamp post on only some."""

    speed: Floats
    texture: Floats
    enclosure: Floats
    contrast: Floats


PRIOR_WEIGHTS = np.array([5, 3, 4, 4])
"""Of the cues, in their order."""
LEAST_SEPARATION = 0.25
"""Added to each cue's separation, so that every cue keeps some weight."""


def denoise(image: Bytes) -> Bytes:
    return cv2.GaussianBlur(image, (0, 0), NOISE_BLUR_PIXELS)


def contrast(image: Bytes) -> Floats:
    """Colour distance from the median of a wide surround, for a (y, x, YCrCb) image."""
    size = Size(*image.shape[:2])
    small = resize(image, size.scaled(0.25))
    side = round(SURROUND_SIDE * math.sqrt(small.shape[0] * small.shape[1])) | 1
    return colour_distance(image, resize(cv2.medianBlur(small, side), size))


def enclosure(image: Bytes) -> Floats:
    """How much darker or brighter each pixel is than the best way from it to the border.

    The edge between two large areas, such as a wave's foam and the sea, scores nothing.
    """
    depths = cv2.merge(
        [cv2.add(basin_depth(plane), basin_depth(cv2.bitwise_not(plane))) for plane in cv2.split(image)]
    )
    return cv2.transform(depths.astype(np.float32), np.array([CHANNEL_WEIGHTS]))


def basin_depth(ground: Bytes) -> Bytes:
    """How deep water would stand on an image that is taken for a landscape (reconstruction by erosion)."""
    water, turned = ground.copy(), cv2.transpose(ground)
    water[1:-1, 1:-1] = 255
    for _ in range(DRAINING_ROUNDS):
        kernels.drain_columns(ground, water)
        water = cv2.transpose(water)
        kernels.drain_columns(turned, water)
        water = cv2.transpose(water)
    return water - ground


def spread(cues: Cues, image: Bytes) -> Cues:
    """Each cue spread over the thing that it belongs to. Speed and contrast stop at edges, and give the outline."""
    side = math.sqrt(cues.speed.size)
    within_edges = EdgeAwareBlur(image, reach=EDGE_REACH * side)
    return Cues(
        within_edges(cues.speed),
        cv2.GaussianBlur(cues.texture, (0, 0), TEXTURE_BLUR * side),
        cv2.GaussianBlur(cues.enclosure, (0, 0), ENCLOSURE_BLUR * side),
        within_edges(cues.contrast),
    )


def logarithms(cues: Cues) -> Floats:
    """(cue, y, x), from which scores are made."""
    return np.array([cv2.log(cue + (FLOOR_SHARE * cue.max() + 1e-6)) for cue in cues])


def score(logs: Floats, separations: Floats | float = 0.0) -> Floats:
    """A weighted geometric mean of the cues. One that sets the subject apart in this shot counts for more.

    `separations` are, for each cue, the logarithm of its mean on the subject over its mean everywhere.
    So speed decides before a still background, and hardly counts where the waves outrun the swimmer.
    """
    weights = PRIOR_WEIGHTS * (separations + LEAST_SEPARATION)
    return cv2.exp(np.tensordot((weights / weights.sum()).astype(np.float32), logs, 1))
