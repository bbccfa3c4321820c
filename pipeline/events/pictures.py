"""Boxes drawn on frames, and the map of where things happened."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from saliflow.core.pixels import resize
from saliflow.core.video import Bytes, Floats, Size
from saliflow.pipeline.drawing import heat
from saliflow.pipeline.events.objects import Box, Sighting

_HEAT_SIDE = 160
_YELLOW, _BLACK = (255, 220, 0), (0, 0, 0)


def with_boxes(rgb: Bytes, source: Size, boxes: Iterable[tuple[Box, str]]) -> Bytes:
    """A copy of the frame with labelled boxes, which are given in pixels of the `source`."""
    picture, scale = rgb.copy(), rgb.shape[1] / source.width
    weight = max(1, round(math.sqrt(max(rgb.shape)) / 8))
    for box, label in boxes:
        margin = weight + 1  # so that a small object is not hidden by its own box
        corner = (round(box.left * scale) - margin, round(box.top * scale) - margin)
        opposite = (round(box.right * scale) + margin, round(box.bottom * scale) + margin)
        place = (max(corner[0], 0), max(corner[1] - 2 * weight, 8 * weight))
        for colour, extra in ((_BLACK, 2), (_YELLOW, 0)):
            cv2.rectangle(picture, corner, opposite, colour, weight + extra)
            cv2.putText(
                picture,
                label,
                place,
                cv2.FONT_HERSHEY_SIMPLEX,
                0.25 * weight,
                colour,
                (weight + 1) // 2 + extra,
            )
    return picture


class Activity:
    """The seconds for which objects covered each place."""

    def __init__(self, source: Size) -> None:
        self.seconds: Floats = np.zeros(source.within(_HEAT_SIDE), np.float32)
        self._scale = self.seconds.shape[1] / source.width

    def add(self, sighting: Sighting, seconds: float) -> None:
        left, top, right, bottom = (int(self._scale * edge) for edge in sighting.box)
        if (window := self.seconds[top : bottom + 1, left : right + 1]).size:
            window += cv2.resize(sighting.cells() * np.float32(seconds), window.shape[::-1])


def heat_picture(rgb: Bytes, seconds: Floats) -> Bytes:
    """The frame, tinted by activity. The square root keeps a passer-by visible beside someone who stayed."""
    if not seconds.any():
        return rgb
    smooth = np.sqrt(cv2.GaussianBlur(seconds, (0, 0), 1))
    # Not by `overlay`, whose compiled loop would take longer to load than a search under other rules takes.
    share = resize(smooth / smooth.max(), size := Size(*rgb.shape[:2]))
    colours, opacity = (
        heat(cv2.convertScaleAbs(share, alpha=115, beta=110), size),
        np.minimum(1.1 * share, 0.7),
    )
    return cv2.blendLinear(rgb, colours, 1 - opacity, opacity)
