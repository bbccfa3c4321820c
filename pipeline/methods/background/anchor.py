"""Holding the picture still while the camera shakes, and telling when it has moved on."""

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats, Size
from saliflow.pipeline.camera.poses import AT_REST, between, carry, travel
from saliflow.pipeline.camera.registration import Picture, refine
from saliflow.pipeline.camera.tracking import View


def rounded(pose: Floats, size: Size) -> Floats:
    """`AT_REST` for a movement so slight that the blur of undoing it would do more harm."""
    return AT_REST if travel(pose, size) < 0.4 else pose


def carry_frame(frame: Bytes, pose: Floats) -> Bytes:
    """`carry` for planar YCrCb. Chroma is smooth enough to do without interpolation."""
    if pose is AT_REST:
        return frame if frame.flags.writeable else frame.copy()  # or numba would compile everything twice
    luma, red, blue = frame
    return np.array(
        [carry(luma, pose), carry(red, pose, cv2.INTER_NEAREST), carry(blue, pose, cv2.INTER_NEAREST)]
    )


class Anchor:
    """The pose of each frame against the plate."""

    def __init__(self, first: View) -> None:
        self.pose = self._exact = self._usual = AT_REST
        self._view = first
        self._plate: Picture | None = None
        self._taken = self._checked = self._moved = -np.inf

    def locate(self, view: View, plate: Floats) -> None:
        now = view.frame.time
        if view.pose is not self._view.pose:
            self._exact, self._moved = between(self._view.pose, view.pose) @ self._exact, now
            self.pose = rounded(self._exact, view.size)
            if self.pose is not AT_REST and (now - self._checked > 0.1 or view.support < 0.4):
                # The camera's path drifts, so the plate has the last word.
                if self._plate is None or now - self._taken > 1:
                    self._plate, self._taken = Picture(cv2.convertScaleAbs(plate[0])), now
                self._exact = refine(self._plate, Picture(view.frame.pixels[0]), self._exact)
                self.pose, self._checked = rounded(self._exact, view.size), now
        if self.pose is not AT_REST:
            self._usual = self._usual + min(1.0, now - self._view.frame.time) * (self.pose - self._usual)
        self._view = view

    def shaken(self, now: float) -> bool:
        return now - self._moved < 1

    def adrift(self) -> bool:
        """Whether the camera is leaving its place or has come to rest at another, rather than shaking about it."""
        if self.pose is AT_REST:
            return False
        size = self._view.size
        return self._view.frame.time - self._moved > 1 or travel(self._usual, size) > 0.015 * max(size)

    def drop(self) -> None:
        """The plate has been carried to the last frame."""
        self.pose = self._exact = self._usual = AT_REST
        self._plate = None
