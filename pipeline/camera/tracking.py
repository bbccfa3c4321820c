"""The camera's path through a video, one frame at a time and without looking ahead."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from saliflow.core.pixels import resize
from saliflow.core.video import Bytes, Floats, Frame, Ints, Size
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
    jolt: bool
    """Whether the light or the colours changed all at once since the frame before."""


def track_camera(frames: Iterable[Frame]) -> Iterator[View]:
    """Register each frame to a key frame, so that slow drift adds up and noise does not."""
    key: Picture | None = None
    for frame in frames:
        picture = Picture(frame.pixels[0])
        if key is None:
            key = previous = picture
            tones = _tones(frame.pixels)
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
        tones, earlier_tones = _tones(frame.pixels), tones
        yield View(frame, shot, pose, support, _jolted(earlier_tones, tones))

        stale = frame.time - renewed > (10 if support > 0.5 else 1)
        if found is None or stale or travel(from_key, key.size) > 0.05 * max(key.size):
            key, key_pose, from_key, renewed = picture, pose, AT_REST, frame.time
        previous = picture


def _tones(planes: Bytes) -> Ints:
    """A few hundred pixels from all over the frame, as (channel, pixel)."""
    stride = max(planes.shape[1:]) // 24 + 1
    return planes[:, ::stride, ::stride].reshape(3, -1).astype(np.int16)


def _jolted(before: Ints, after: Ints) -> bool:
    """Whether most of the picture became brighter, darker or another colour. An object changes only part of it."""
    change = after - before
    if np.count_nonzero(np.abs(change).sum(axis=0) > 4) < 0.6 * change.shape[1]:
        return False
    luma, red, blue = np.abs(np.median(change, axis=1))
    colours = [np.median(np.abs(tones[1:] - 128).sum(axis=0)) for tones in (before, after)]
    return bool(luma > 0.08 * np.median(before[0]) + 2 or red + blue > 4 or max(colours) > 2 * min(colours) + 2)


def _rough_pose(key: Picture, picture: Picture) -> Floats | None:
    """The shift between thumbnails, for blurred, dark or plain pictures. None if they show different scenes."""
    small, margin = Size(30, 40), 5
    first, second = (resize(each.luma, small).astype(np.float32) for each in (key, picture))
    if np.mean(np.abs(first - second) < 3) > 0.35:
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
