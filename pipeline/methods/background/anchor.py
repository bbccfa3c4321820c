"""Holding the picture still while the camera shakes, and moving the scenery along when it pans or zooms."""

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats
from saliflow.pipeline.camera.registration import AT_REST, Picture, register, travel
from saliflow.pipeline.camera.tracking import View
from saliflow.pipeline.methods.background.scenery import Scenery


def steady(frame: Bytes, pose: Floats, backing: Bytes) -> Bytes:
    """`frame` as the reference of `pose` would show it, over `backing` where it does not reach."""
    if pose is AT_REST:
        return frame
    held = backing.astype(np.uint8)
    for plane, target in zip(frame, held, strict=True):
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cv2.warpAffine(plane, pose[:2], plane.shape[::-1], target, flags, cv2.BORDER_TRANSPARENT)
    return held


def carry(image: Floats, pose: Floats, interpolation: int = cv2.INTER_LINEAR) -> Floats:
    """An image of the reference of `pose` where the frame would show it."""
    if pose is AT_REST:
        return image
    return cv2.warpAffine(image, pose[:2], image.shape[::-1], None, interpolation, cv2.BORDER_REPLICATE)


class Anchor:
    """The pose of each frame against the plate."""

    def __init__(self, first: View) -> None:
        self.pose = AT_REST
        self._camera = first.pose
        self._plate: Picture | None = None
        self._taken = self._time = first.frame.time
        self._usual = AT_REST

    def locate(self, view: View, scenery: Scenery) -> None:
        step, self._time = view.frame.time - self._time, view.frame.time
        if view.pose is not self._camera:
            if self._plate is None or view.frame.time - self._taken > 1:
                self._plate, self._taken = Picture(cv2.convertScaleAbs(scenery.plate[0])), view.frame.time
            # The camera's path drifts, so it serves only as the guess.
            guess = view.pose @ np.linalg.inv(self._camera) @ self.pose
            found = register(self._plate, Picture(view.frame.pixels[0]), guess, near=True, shy=False).pose
            self.pose, self._camera = guess if found is None else found, view.pose
        if self.pose is not AT_REST:
            self._usual = self._usual + min(1.0, step) * (self.pose - self._usual)

    def adrift(self, scenery: Scenery) -> bool:
        """Whether the camera has left its place, rather than shaking about it."""
        return self.pose is not AT_REST and travel(self._usual, scenery.size) > 0.015 * max(scenery.size)

    def drop(self) -> None:
        """The plate has been carried to the last frame."""
        self.pose = self._usual = AT_REST
        self._plate = None
