"""Optical flow along a video, and the cuts at which it means nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats
from saliflow.pipeline.optical_flow import OpticalFlow, warp

LEAST_CORRELATION = 0.4
"""Of fine detail. It stays above 0.65 within a shot, and below 0.3 across a cut."""
LEAST_ERROR = 8.0
"""Grey levels by which a cut differs from its prediction."""


class Motion(NamedTuple):
    flow: Floats
    """(y, x, 2): how far right and down each pixel has come since the frame before."""
    starts_shot: bool


class MotionEstimator:
    """Call it with one clip of RGB frames after another."""

    def __init__(self) -> None:
        self._flow = OpticalFlow(halvings=0, stride=6, iterations=8, refinements=0)
        self._last: Bytes | None = None

    def __call__(self, clip: Sequence[Bytes]) -> list[Motion]:
        """The first frame of a shot takes its flow to the next one, or 0 if the clip has no such frame."""
        grays = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in clip]
        arrivals = [self._arrival(*pair) for pair in zip([self._last, *grays], grays, strict=False)]
        self._last = grays[-1]
        motions = []
        for index, flow in enumerate(arrivals):
            if flow is not None:
                motions.append(Motion(flow, False))
            elif index + 1 < len(clip) and arrivals[index + 1] is not None:
                motions.append(Motion(self._flow(grays[index], grays[index + 1]), True))
            else:
                motions.append(Motion(np.zeros((*grays[index].shape, 2), np.float32), True))
        return motions

    def _arrival(self, previous: Bytes | None, gray: Bytes) -> Floats | None:
        if previous is None:
            return None
        backward = self._flow(gray, previous)
        return None if is_cut(gray, warp(previous, backward)) else -backward


def is_cut(gray: Bytes, predicted: Bytes) -> bool:
    """Whether the frame before, moved along the flow to give `predicted` (y, x), fails to explain `gray`."""
    detail, expected = (
        cv2.subtract(one, cv2.blur(one, (9, 9)), dtype=cv2.CV_32F) for one in (gray, predicted)
    )
    if np.vdot(detail, expected) > LEAST_CORRELATION * cv2.norm(detail) * cv2.norm(expected):
        return False
    # Noise on a bare wall is just as unpredictable, but it averages away.
    return bool(cv2.blur(cv2.subtract(gray, predicted, dtype=cv2.CV_32F), (5, 5)).std() > LEAST_ERROR)
