"""The camera's path through a video, one frame at a time and without looking ahead."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats, Frame, Ints, Size
from saliflow.pipeline.camera import kernels
from saliflow.pipeline.camera.poses import AT_REST, carry, invert, travel
from saliflow.pipeline.camera.registration import Match, Picture, register, register_roughly
from saliflow.pipeline.cuts import is_cut

KEY_REACH_WIDTHS = 0.05
"""A key frame is replaced once the camera is this far from it."""
NEAR_KEY_PIXELS = 1.5
"""Within this distance, frames are blended into the key frame instead."""
GOOD_SUPPORT = 0.5
STALE_KEY_SECONDS = 1.0
"""The age from which a key frame without good support is replaced."""
BLEND_SECONDS, POOR_BLEND_SECONDS, FIRST_BLEND_SECONDS = 2.0, 0.5, 0.15
"""Between blends: with good support, without it, and without it during the `FIRST_BLENDS`."""
FIRST_BLENDS = 12
FIRST_BLEND_LEVELS, LEAST_BLEND_LEVELS = 48, 4

REST_LEARNING_RATE = 0.1
"""A frame's weight in the usual support for rest."""
REST_SHARE_OF_USUAL, LEAST_REST_SUPPORT = 0.7, 0.15

LIGHT_SAMPLES_ACROSS = 20
NOISE_LEVELS = 2
JOLT_AREA_SHARE, JOLT_BRIGHTNESS_SHARE = 0.6, 0.08
FLICKER_DECAY, FLICKER_JOLTS = 0.95, 5
"""Light flickers when the count of jolts, which decays by this factor a frame, reaches that many."""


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
        self.previous, self.light = Picture(first.pixels[0]), _light_samples(first.pixels)
        self.shot, self.pose, self.usual_rest, self.flicker = 0, AT_REST, 1.0, 0.0
        self._renew_key(first.time)

    def advance(self, frame: Frame) -> View:
        picture, light = Picture(frame.pixels[0]), _light_samples(frame.pixels)
        found, support = self._locate(picture, frame.time)
        if found is None:
            self.shot, self.pose = self.shot + 1, AT_REST
        elif found is not self.from_key:
            self.from_key, self.pose = found, self.key_pose if found is AT_REST else found @ self.key_pose
        jolt = _jolted(self.light, light)
        self.flicker = FLICKER_DECAY * self.flicker + jolt
        view = View(frame, self.shot, self.pose, support, jolt and self.flicker < FLICKER_JOLTS)

        self.previous, self.light = picture, light
        away, age = travel(self.from_key, picture.size), frame.time - self.renewed
        near, supported = away <= NEAR_KEY_PIXELS, support >= GOOD_SUPPORT
        stale = not near and not supported and age > STALE_KEY_SECONDS
        if found is None or away > KEY_REACH_WIDTHS * max(picture.size) or stale:
            self._renew_key(frame.time)
        elif near and age > self._blend_seconds(support):
            self._blend_key(frame.time)
        return view

    def _blend_seconds(self, support: float) -> float:
        if support > GOOD_SUPPORT:
            return BLEND_SECONDS
        return FIRST_BLEND_SECONDS if self.blends < FIRST_BLENDS else POOR_BLEND_SECONDS

    def _locate(self, picture: Picture, now: float) -> Match:
        """The pose against the key frame, or failing that against the last frame, which becomes the key."""
        # Where water or crowds cover most patches, rest never has a majority: it is held to its usual support.
        enough = min(max(REST_SHARE_OF_USUAL * self.usual_rest, LEAST_REST_SUPPORT), GOOD_SUPPORT)
        match = register(self.key, picture, self.from_key, enough=enough)
        self.usual_rest += REST_LEARNING_RATE * (
            (match.support if match.pose is AT_REST else 1.0) - self.usual_rest
        )
        if match.pose is None and self.previous is not self.key:
            self._renew_key(now)
            match = register(self.key, picture)
        if match.pose is None:
            match = register_roughly(self.key, picture)
        if match.pose is None and not is_cut(picture.luma, self.previous.luma):
            return Match(AT_REST, 0.0)
        return match

    def _renew_key(self, now: float) -> None:
        self.key, self.key_pose, self.from_key = self.previous, self.pose, AT_REST
        self.renewed, self.blends = now, 0

    def _blend_key(self, now: float) -> None:
        """Move the key a few levels towards the last frame. In time it is a median, without passing objects."""
        self.renewed, self.blends = now, self.blends + 1
        levels = max(FIRST_BLEND_LEVELS // self.blends, LEAST_BLEND_LEVELS)
        key, step = self.key.luma, np.full(self.key.size, levels, np.uint8)
        luma = carry(self.previous.luma, invert(self.from_key))
        self.key = Picture(cv2.min(cv2.max(luma, cv2.subtract(key, step)), cv2.add(key, step)))


def _light_samples(planes: Bytes) -> Bytes:
    """A few hundred pixels from all over the frame, as (channel, pixel)."""
    return planes.reshape(3, -1).take(_sample_places(*planes.shape[1:]), axis=1)


@lru_cache(8)
def _sample_places(height: int, width: int) -> Ints:
    stride = max(height, width) // LIGHT_SAMPLES_ACROSS + 1
    return np.add.outer(np.arange(0, height, stride) * width, np.arange(0, width, stride)).ravel()


def _jolted(before: Bytes, after: Bytes) -> bool:
    """Whether most of the picture became brighter, darker or another colour. An object changes only part of it."""
    brightening, recolouring, changed = kernels.compare_samples(before, after, 2 * NOISE_LEVELS)
    if (abs(brightening) < NOISE_LEVELS and recolouring < 1.5 * NOISE_LEVELS) or changed < JOLT_AREA_SHARE:
        return False
    before, after = before.astype(np.int16), after.astype(np.int16)
    change = after - before
    colours = np.abs(np.array([before[1:], after[1:]]) - 128).sum(axis=1)
    medians = np.sort(np.vstack([change, colours, before[0]]))[:, change.shape[1] // 2]
    luma, red, blue, was, now, level = np.abs(medians).tolist()
    relit, tinted = luma > JOLT_BRIGHTNESS_SHARE * level + NOISE_LEVELS, red + blue > 2 * NOISE_LEVELS
    saturation_doubled_or_halved = max(was, now) > 2 * min(was, now) + NOISE_LEVELS
    return relit or tinted or saturation_doubled_or_halved
