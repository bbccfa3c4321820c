"""The camera's path through a video, one frame at a time and without looking ahead."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from saliflow.core.pixels import resize
from saliflow.core.video import Floats, Frame, Size
from saliflow.pipeline.camera.registration import AT_REST, Picture, register, travel


@dataclass(frozen=True, slots=True)
class View:
    """A planar YCrCb frame, and where the camera pointed."""

    frame: Frame
    shot: int
    """Goes up at each cut, and at each frame of a movement too fast to follow."""
    pose: Floats
    """From the shot's first frame to this one. The very same array for as long as the camera rests."""
    support: float
    """The share of the picture that `pose` explains."""


def track_camera(frames: Iterable[Frame]) -> Iterator[View]:
    """Register each frame to a key frame, so that slow drift adds up and noise does not."""
    key: Picture | None = None
    for frame in frames:
        picture = Picture(frame.pixels[0])
        if key is None:
            key = previous = picture
            shot, key_pose, from_key, pose, renewed = 0, AT_REST, AT_REST, AT_REST, frame.time
        found, support = register(key, picture, from_key)
        if found is None and previous is not key:
            key, key_pose = previous, pose
            found, support = register(key, picture, AT_REST)
        if found is None and (rough := _rough_pose(key, picture)) is not None:
            found, support = register(key, picture, rough)
            found = rough if found is None else found
        if found is None:
            shot, key_pose = shot + 1, AT_REST
        from_key = AT_REST if found is None else found
        pose = key_pose if from_key is AT_REST else from_key @ key_pose
        yield View(frame, shot, pose, support)

        stale = frame.time - renewed > (10 if support > 0.5 else 1)
        if found is None or stale or travel(from_key, key.size) > 0.05 * max(key.size):
            key, key_pose, from_key, renewed = picture, pose, AT_REST, frame.time
        previous = picture


def _rough_pose(key: Picture, picture: Picture) -> Floats | None:
    """The shift between thumbnails, for blurred, dark or plain pictures. None if they show different scenes."""
    small, margin = Size(30, 40), 5
    first, second = (resize(each.luma, small).astype(np.float32) for each in (key, picture))
    if np.median(np.abs(first - second)) < 3:
        return AT_REST
    first, second = (image - cv2.blur(image, (7, 7)) for image in (first, second))
    fits = cv2.matchTemplate(second, first[margin:-margin, margin:-margin], cv2.TM_CCOEFF_NORMED)
    _, best, _, (x, y) = cv2.minMaxLoc(fits)
    if best < 0.5:
        return None
    if fits[margin, margin] > 0.9 * best:
        return AT_REST
    pose = np.eye(3)
    pose[:2, 2] = (x - margin) * key.size.width / small.width, (y - margin) * key.size.height / small.height
    return pose
