"""Turning a decoded picture into the frame that a method asked for.

The planes of large video are shrunk before colour is converted, which at 1080p costs a fraction of the other order.
"""

from functools import cache
from typing import NamedTuple, cast

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from saliflow.core.pixels import conform, planar, resize
from saliflow.core.video import STORED_LINES, Bytes, Floats, FrameSpec, Size
from saliflow.stores.sources.levels import Levels

# Red's and blue's share of luma, by FFmpeg's number for the colour space.
_BT601 = (0.299, 0.114)
_LUMA_SHARES = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
_FULL_RANGE = 2
_PLAIN_PLANES = {f"yuv{j}{sampling}p" for j in ("", "j") for sampling in (420, 422, 444, 440, 411)}
_PLAIN_PLANES |= {f"yuv{sampling}p{bits}le" for sampling in (420, 422, 444) for bits in (10, 12, 16)}


def bit_depth(picture: av.VideoFrame) -> int:
    return picture.format.components[0].bits


class Orientation(NamedTuple):
    """What makes a picture upright: swapping its axes, and then the step along each."""

    transposed: bool = False
    down: int = 1
    across: int = 1

    @classmethod
    def of(cls, picture: av.VideoFrame) -> "Orientation":
        """From the display matrix, since its angle alone would miss the mirroring of front cameras."""
        if (matrix := picture.side_data.get("DISPLAYMATRIX")) is None:
            return cls()
        (xx, xy, _), (yx, yy, _), _ = np.frombuffer(cast(bytes, matrix), np.int32).reshape(3, 3).tolist()
        transposed = abs(xy) > abs(xx)
        return cls(transposed, *(-1 if each < 0 else 1 for each in ((xy, yx) if transposed else (yy, xx))))

    def apply(self, pixels: Bytes, y_axis: int) -> Bytes:
        if self == Orientation():
            return pixels
        pixels = pixels.swapaxes(y_axis, y_axis + 1) if self.transposed else pixels
        steps = (*[1] * y_axis, self.down, self.across)
        return np.ascontiguousarray(pixels[tuple(slice(None, None, step) for step in steps)])


def shown_size(picture: av.VideoFrame, pixel_aspect: float) -> Size:
    size = Size(picture.height, max(1, round(picture.width * pixel_aspect)))
    return Size(*size[::-1]) if Orientation.of(picture).transposed else size


def deep_values(picture: av.VideoFrame) -> np.ndarray:
    """The luma, grey or RGB of a picture of more than 8 bits, as the values that `Levels` apply to."""
    if picture.format.name in _PLAIN_PLANES or picture.format.name in ("gray10le", "gray12le", "gray16le"):
        return _plane(picture, 0)
    return picture.to_ndarray(format="gray16le" if len(picture.format.components) < 3 else "rgb48le")


class Converter:
    """Converts the pictures of one video. `levels` replaces a deep video's nominal range."""

    def __init__(self, spec: FrameSpec, orientation: Orientation, levels: Levels | None = None) -> None:
        self._orientation = orientation
        self._levels = levels
        self._spec = FrameSpec(Size(*spec.size[::-1]), spec.pixels) if orientation.transposed else spec
        self._scaler = VideoReformatter()

    def __call__(self, picture: av.VideoFrame) -> Bytes:
        return self._orientation.apply(self._convert(picture), y_axis=int(self._spec.pixels == "ycc"))

    def _convert(self, picture: av.VideoFrame) -> Bytes:
        spec, name = self._spec, picture.format.name
        # Small video goes through RGB, as into a frame store, so that both give the very same frames.
        small = min(picture.width, picture.height) <= STORED_LINES
        through_rgb = small or (spec.pixels == "rgb" and picture.width < 2 * spec.size.width)
        if name in _PLAIN_PLANES and (self._levels or not through_rgb):
            return self._from_planes(picture)
        if self._levels:
            return conform(self._levels.apply(deep_values(picture)), spec)
        return conform(self._scaler.reformat(picture, format="rgb24", threads=1).to_ndarray(), spec)

    def _from_planes(self, picture: av.VideoFrame) -> Bytes:
        size, layout = self._spec.size, self._spec.pixels
        full_range = picture.color_range == _FULL_RANGE or picture.format.name.startswith("yuvj")
        matrix = _colour_matrix(
            picture.colorspace, full_range, bit_depth(picture), self._levels, layout == "rgb"
        )
        luma = resize(_plane(picture, 0), size)
        if layout == "gray":
            gain, offset = _luma_scale(full_range, bit_depth(picture), self._levels)
            return cv2.addWeighted(luma, gain, luma, 0, offset, dtype=cv2.CV_8U)
        blue, red = (resize(_plane(picture, index), size) for index in (1, 2))
        image = cv2.transform(cv2.merge([luma, red, blue]), matrix)
        if image.dtype != np.uint8:
            image = cv2.convertScaleAbs(image)
        return image if layout == "rgb" else planar(image)


def _plane(picture: av.VideoFrame, index: int) -> np.ndarray:
    plane = picture.planes[index]
    rows = np.frombuffer(cast(bytes, plane), np.uint8 if bit_depth(picture) == 8 else np.uint16)
    return rows.reshape(plane.height, -1)[:, : plane.width]


def _luma_scale(full_range: bool, bits: int, levels: Levels | None) -> tuple[float, float]:
    low, high = levels or ((0, 2**bits - 1) if full_range else (16 << bits - 8, 235 << bits - 8))
    return 255 / (high - low), -255 * low / (high - low)


@cache
def _colour_matrix(
    colorspace: int, full_range: bool, bits: int, levels: Levels | None, to_rgb: bool
) -> Floats:
    """The affine map from a picture's (Y, Cr, Cb) to 8-bit RGB, or else to full-range BT.601 (Y, Cr, Cb)."""
    gain, offset = _luma_scale(full_range, bits, levels)
    chroma = (1 if full_range else 255 / 224) / 2 ** (bits - 8)
    centre = -chroma * 2 ** (bits - 1)
    centred = np.array([[gain, 0, 0, offset], [0, chroma, 0, centre], [0, 0, chroma, centre]])
    rgb = np.linalg.solve(_rgb_to_ycc(*_LUMA_SHARES.get(colorspace, _BT601)), centred)
    return rgb if to_rgb else _rgb_to_ycc(*_BT601) @ rgb + [[0, 0, 0, 0], [0, 0, 0, 128], [0, 0, 0, 128]]


def _rgb_to_ycc(red: float, blue: float) -> Floats:
    luma = np.array([red, 1 - red - blue, blue])
    return np.array([luma, ([1, 0, 0] - luma) / (2 - 2 * red), ([0, 0, 1] - luma) / (2 - 2 * blue)])
