"""The camera's path through a video, one frame at a time and without looking ahead."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats, Frame, Ints, Size
from saliflow.pipeline.camera.poses import AT_REST, carry, invert, travel
from saliflow.pipeline.camera.registration import Match, Picture, register, register_roughly


@dataclass(frozen=True, slots=True)
class View:
    """A planar YCrCb frame, and what the camera did."""

    frame: Frame
    shot: int
    """Goes up at each cut, and at each frame of a movement too fast to follow."""
    pose: Floats
    """Against the shot's first frame. The very same array for as long as the camera rests."""
    support: float
    """The share of the picture's patches that bear the pose out. 0 where it is only a guess."""
    jolt: bool
    """Whether the light or the colours changed all at once since the frame before, unless they always do."""

    @property
    def size(self) -> Size:
        return Size(*self.frame.pixels.shape[1:])


def track_camera(frames: Iterable[Frame]) -> Iterator[View]:
    """The view of each frame, as soon as it is read."""
    tracker = None
    for frame in frames:
        tracker = tracker or _Tracker(frame)
        yield tracker.advance(frame)


class _Tracker:
    """Registers each frame to a key frame, so that slow drift adds up and noise does not."""

    from_key: Floats
    renewed: float
    blends: int

    def __init__(self, first: Frame) -> None:
        self.previous, self.tones = Picture(first.pixels[0]), _tones(first.pixels)
        self.shot, self.pose, self.usual_rest, self.flicker = 0, AT_REST, 1.0, 0.0
        self._renew_key(first.time)

    def advance(self, frame: Frame) -> View:
        picture, tones = Picture(frame.pixels[0]), _tones(frame.pixels)
        found, support = self._locate(picture, frame.time)
        if found is None:
            self.shot, self.pose = self.shot + 1, AT_REST
        elif found is not self.from_key:
            self.from_key, self.pose = found, self.key_pose if found is AT_REST else found @ self.key_pose
        jolt = _jolted(self.tones, tones)
        self.flicker = 0.95 * self.flicker + jolt
        view = View(frame, self.shot, self.pose, support, jolt and self.flicker < 5)

        self.previous, self.tones = picture, tones
        away, age = travel(self.from_key, picture.size), frame.time - self.renewed
        if found is None or away > 0.05 * max(picture.size) or (away > 1.5 and age > 1 and support < 0.5):
            self._renew_key(frame.time)
        elif away <= 1.5 and age > (2 if support > 0.5 else 0.15 if self.blends < 12 else 0.5):
            self._blend_key(frame.time)
        return view

    def _locate(self, picture: Picture, now: float) -> Match:
        """The pose against the key frame, or failing that against the last frame, which becomes the key."""
        # Where water or crowds cover most patches, rest never has a majority: it is held to its usual support.
        match = register(self.key, picture, self.from_key, enough=min(max(0.7 * self.usual_rest, 0.15), 0.5))
        self.usual_rest += 0.1 * ((match.support if match.pose is AT_REST else 1.0) - self.usual_rest)
        if match.pose is None and self.previous is not self.key:
            self._renew_key(now)
            match = register(self.key, picture)
        return register_roughly(self.key, picture) if match.pose is None else match

    def _renew_key(self, now: float) -> None:
        self.key, self.key_pose, self.from_key = self.previous, self.pose, AT_REST
        self.renewed, self.blends = now, 0

    def _blend_key(self, now: float) -> None:
        """Move the key a few levels towards the last frame. In time it is a median, without passing objects."""
        self.renewed, self.blends = now, self.blends + 1
        key, step = self.key.luma, np.full(self.key.size, max(48 // self.blends, 4), np.uint8)
        luma = carry(self.previous.luma, invert(self.from_key))
        self.key = Picture(cv2.min(cv2.max(luma, cv2.subtract(key, step)), cv2.add(key, step)))


def _tones(planes: Bytes) -> Ints:
    """A few hundred pixels from all over the frame, as (channel, pixel)."""
    stride = max(planes.shape[1:]) // 20 + 1
    return planes[:, ::stride, ::stride].astype(np.int16).reshape(3, -1)


def _jolted(before: Ints, after: Ints) -> bool:
    """Whether most of the picture became brighter, darker or another colour. An object changes only part of it."""
    brightening, recolouring = cv2.mean(after[0] - before[0])[0], cv2.norm(before[1:], after[1:], cv2.NORM_L1)
    if abs(brightening) < 2 and recolouring < 3 * before.shape[1]:
        return False
    change = after - before
    if np.count_nonzero(np.abs(change).sum(axis=0) > 4) < 0.6 * change.shape[1]:
        return False
    colours = np.abs(np.array([before[1:], after[1:]]) - 128).sum(axis=1)
    medians = np.sort(np.vstack([change, colours, before[0]]))[:, change.shape[1] // 2]
    luma, red, blue, was, now, level = np.abs(medians).tolist()
    return luma > 0.08 * level + 2 or red + blue > 4 or max(was, now) > 2 * min(was, now) + 2
