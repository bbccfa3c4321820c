"""Holding the picture still while the camera shakes, and telling when it has moved on."""

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats, Size
from saliflow.pipeline.camera.registration import AT_REST, Picture, invert, refine, travel
from saliflow.pipeline.camera.tracking import View

_RIM = 2
_NEGLIGIBLE = 0.2


def steady(frame: Bytes, pose: Floats) -> Bytes:
    """A planar `frame` as the reference of `pose` would show it."""
    if pose is AT_REST:
        return np.require(frame, requirements="CW")  # one compiled version of each kernel serves all callers
    held = np.empty_like(frame)
    for plane, target in zip(frame, held, strict=True):
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cv2.warpAffine(plane, pose[:2], plane.shape[::-1], target, flags, cv2.BORDER_REPLICATE)
    return held


def carry(image: Floats, pose: Floats, interpolation: int = cv2.INTER_LINEAR) -> Floats:
    """An image of the reference of `pose` where the frame would show it."""
    if pose is AT_REST:
        return image
    return cv2.warpAffine(image, pose[:2], image.shape[::-1], None, interpolation, cv2.BORDER_REPLICATE)


def beyond(pose: Floats, size: Size) -> Bytes:
    """The mask of what `pose` does not carry a picture to. Its rim, often a dark line, does not count."""
    if pose is AT_REST:
        return np.zeros(size, np.uint8)
    right, bottom = size.width - 1 - _RIM, size.height - 1 - _RIM
    corners = np.array([(_RIM, _RIM, 1), (right, _RIM, 1), (right, bottom, 1), (_RIM, bottom, 1)]) @ pose[:2].T
    return cv2.fillConvexPoly(np.full(size, 255, np.uint8), corners.round().astype(np.int32), 0)


def pose_between(one: View, other: View) -> Floats:
    if one.pose is other.pose:
        return AT_REST
    return _snapped(other.pose @ invert(one.pose), Size(*one.frame.pixels.shape[1:]))


def _snapped(pose: Floats, size: Size) -> Floats:
    return AT_REST if travel(pose, size) < _NEGLIGIBLE else pose


class Anchor:
    """The pose of each frame against the plate."""

    def __init__(self, first: View) -> None:
        self.pose = self._usual = AT_REST
        self._view, self._size = first, Size(*first.frame.pixels.shape[1:])
        self._plate: Picture | None = None
        self._taken = self._moved = first.frame.time

    def locate(self, view: View, plate: Floats) -> None:
        now = view.frame.time
        if view.pose is not self._view.pose:
            if self._plate is None or now - self._taken > 1:
                self._plate, self._taken = Picture(cv2.convertScaleAbs(plate[0])), now
            # The camera's path drifts, so it serves only as the guess.
            guess = view.pose @ invert(self._view.pose) @ self.pose
            found = refine(self._plate, Picture(view.frame.pixels[0]), guess)
            self.pose, self._moved = _snapped(found, self._size), now
        if self.pose is not AT_REST:
            self._usual = self._usual + min(1.0, now - self._view.frame.time) * (self.pose - self._usual)
        self._view = view

    def adrift(self) -> bool:
        """Whether the camera is leaving its place or has come to rest at another, rather than shaking about it."""
        if self.pose is AT_REST:
            return False
        return self._view.frame.time - self._moved > 1 or travel(self._usual, self._size) > 0.015 * max(self._size)

    def drop(self) -> None:
        """The plate has been carried to the last frame."""
        self.pose = self._usual = AT_REST
        self._plate = None
