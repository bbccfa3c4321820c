"""Optical flow along a video, and the cuts at which it means nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from saliflow.core.pixels import resize
from saliflow.core.video import Bytes, Floats, Size
from saliflow.pipeline.optical_flow import OpticalFlow, warp

LEAST_CORRELATION = 0.6
"""Of fine detail with its prediction, within a shot."""
LEAST_ERROR = 8
"""Levels of 255 by which a third of the frame, or more, differs from its prediction at a cut."""


class Motion(NamedTuple):
    flow: Floats
    """(y, x, 2): how far right and down each pixel has come since the frame before."""
    starts_shot: bool
    measured: bool = True
    """False where there was no frame to compare with, and the flow is 0."""


class MotionEstimator:
    """Call it with one clip of RGB frames after another."""

    def __init__(self) -> None:
        self._flow = OpticalFlow(halvings=0, stride=6, iterations=8, refinements=0)
        self._last: Bytes | None = None

    def __call__(self, clip: Sequence[Bytes]) -> list[Motion]:
        """The first frame of a shot takes its flow to the next one, or 0 if the clip has no such frame."""
        arrivals = [self._arrival(*pair) for pair in zip([self._last, *clip], clip, strict=False)]
        self._last = clip[-1]
        motions = []
        for index, flow in enumerate(arrivals):
            if flow is not None:
                motions.append(Motion(flow, False))
            elif index + 1 < len(clip) and arrivals[index + 1] is not None:
                motions.append(Motion(self._between(clip[index], clip[index + 1]), True))
            else:
                motions.append(
                    Motion(np.zeros((*clip[index].shape[:2], 2), np.float32), True, measured=False)
                )
        return motions

    def _arrival(self, previous: Bytes | None, frame: Bytes) -> Floats | None:
        if previous is None:
            return None
        backward = self._between(frame, previous)
        return None if is_cut(frame, warp(previous, backward)) else -backward

    def _between(self, source: Bytes, target: Bytes) -> Floats:
        return self._flow(cv2.cvtColor(source, cv2.COLOR_RGB2GRAY), cv2.cvtColor(target, cv2.COLOR_RGB2GRAY))


def is_cut(frame: Bytes, predicted: Bytes) -> bool:
    """Whether the frame before, moved along the flow to give `predicted`, fails to explain `frame` (y, x, 3)."""
    half = Size(*frame.shape[:2]).scaled(0.5)
    frame, predicted = resize(frame, half), resize(predicted, half)
    detail, expected = (
        cv2.subtract(one, cv2.blur(one, (15, 15)), dtype=cv2.CV_32F) for one in (frame, predicted)
    )
    if np.vdot(detail, expected) > LEAST_CORRELATION * cv2.norm(detail) * cv2.norm(expected):
        return False
    # Before a bare wall, noise or one fast object is just as unpredictable, but it leaves the rest alone.
    errors = cv2.blur(np.subtract(frame, predicted, dtype=np.float32), (3, 3))
    return bool(np.mean(np.abs(errors) > LEAST_ERROR) > 1 / 3)
