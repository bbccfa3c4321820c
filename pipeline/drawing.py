"""Maps, labels and flow as RGB pictures."""

from functools import cache

import cv2
import numpy as np

from saliflow.core.pixels import resize
from saliflow.core.video import Bytes, Floats, Ints, Size

_STRONGEST_TINT = 0.7


@cache
def _heat_colours() -> Bytes:
    return cv2.applyColorMap(np.arange(256, dtype=np.uint8)[:, None], cv2.COLORMAP_INFERNO)[..., ::-1].copy()


@cache
def _tints() -> Ints:
    opacity = _STRONGEST_TINT * np.minimum(1, np.arange(256) / 160)[:, None]
    colours = _heat_colours()[np.linspace(110, 225, 256).astype(int), 0]
    return np.hstack([opacity * colours, 256 * (1 - opacity)]).astype(np.int32)


def heat(saliency: Bytes, size: Size) -> Bytes:
    """A uint8 map from black through red to yellow, at `size`."""
    return resize(cv2.applyColorMap(saliency, _heat_colours()), size)


def overlay(rgb: Bytes, saliency: Bytes) -> Bytes:
    """The frame, tinted where the map (of any size) is bright and untouched where it is 0."""
    from saliflow.pipeline.drawing_kernels import tint

    picture = rgb.copy()
    tint(picture, np.ascontiguousarray(resize(saliency, Size(*rgb.shape[:2]))), _tints())
    return picture


def label_colours(labels: Ints, size: Size) -> Bytes:
    """A colour for each label, the same in every frame."""
    mixed = (labels.astype(np.uint32) + np.uint32(1)) * np.uint32(2654435761)
    colours = mixed[..., None].view(np.uint8)[..., 1:]
    return cv2.resize(np.ascontiguousarray(colours), size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def flow_colours(flow: Floats, size: Size, *, fastest: float) -> Bytes:
    """Flow (y, x, 2) with direction as hue and speed as brightness, up to `fastest`."""
    across, down = cv2.split(flow.astype(np.float32))
    speed, angle = cv2.cartToPolar(across, down, angleInDegrees=True)
    channels = [angle / 2, np.full_like(angle, 255), np.minimum(255, 255 * speed / fastest)]
    return resize(cv2.cvtColor(cv2.merge(channels).astype(np.uint8), cv2.COLOR_HSV2RGB), size)
