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
    """The range that the samples use, stuck pixels aside; or the usual range, where they plainly have it."""
    low, high, steps = np.inf, -np.inf, {1, 255}
    for image in samples:
        if image.dtype == np.uint8:
            return Levels()
        values = _finite(
            image[..., :3] if image.ndim == 3 else image, float(image[np.isfinite(image)][:1].sum())
        )
        steps = {
            step for step in steps if np.allclose(np.rint(values[::8] * step), values[::8] * step, 0, 1e-3)
        }
        smooth = cv2.medianBlur(values, 3)
        low, high = min(low, float(smooth.min())), max(high, float(smooth.max()))
    # Values from 0 to 1 or to 255 that were bytes once, or that fill a good part of that range.
    for top in (255,) if image.dtype.kind in "iu" else (1, 255):
        if low >= 0 and high <= top and (255 // top in steps or high - low >= top / 4):
            return Levels(0, top)
    # Spreading fewer than 256 counts over 256 levels would only enlarge their noise.
    spare = max(0.0, (255 if 1 in steps else 1e-6) - (high - low)) / 2
    return Levels(low - spare, high + spare)


def _finite(image: np.ndarray, fill: float) -> np.ndarray:
    return np.nan_to_num(image.astype(np.float32, order="C"), copy=False, nan=fill, posinf=fill, neginf=fill)
