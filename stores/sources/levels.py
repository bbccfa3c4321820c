"""Bringing deep pixels down to 8 bits, with one scale for a whole video."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from saliflow.core.video import Bytes

SAMPLES = 48


class Levels(NamedTuple):
    """The values that become 0 and 255."""

    low: float = 0.0
    high: float = 255.0

    def apply(self, image: np.ndarray) -> Bytes:
        """A grey, RGB or RGBA image of any type as uint8 grey or RGB."""
        if image.ndim == 3:
            image = image[..., :3] if image.shape[2] >= 3 else image[..., 0]
        if image.dtype == np.uint8 and self == Levels():
            return np.ascontiguousarray(image)
        image = image if image.dtype == np.uint16 else _finite(image, self.low)
        gain = 255 / (self.high - self.low)
        return cv2.addWeighted(image, gain, image, 0, -self.low * gain, dtype=cv2.CV_8U)


def sample_positions(frames: int) -> list[int]:
    return np.unique(np.linspace(0, frames - 1, SAMPLES).round().astype(int)).tolist()


def measure_levels(samples: Iterable[np.ndarray]) -> Levels:
    """The range that the samples use, stuck pixels aside."""
    low, high, integer = np.inf, -np.inf, True
    for image in samples:
        if image.dtype == np.uint8:
            return Levels()
        integer = image.dtype.kind in "iu"
        image = image[..., :3] if image.ndim == 3 else image
        smooth = cv2.medianBlur(_finite(image, float(image[np.isfinite(image)][:1].sum())), 3)
        low, high = min(low, float(smooth.min())), max(high, float(smooth.max()))
    if low >= 0 and high <= 255:
        return Levels(0, 255 if integer or high > 1 else 1)
    # Spreading fewer than 256 counts over 256 levels would only enlarge their noise.
    spare = max(0.0, (255 if integer else 1e-6) - (high - low)) / 2
    return Levels(low - spare, high + spare)


def _finite(image: np.ndarray, fill: float) -> np.ndarray:
    return np.nan_to_num(image.astype(np.float32, order="C"), copy=False, nan=fill, posinf=fill, neginf=fill)
