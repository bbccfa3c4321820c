"""Filters over 3x3 pixels. On frames this small, OpenCV takes longer to set one up than it takes to run.

They work on *framed* images: flat, with the outermost pixels repeated once more, so that each is a single loop.
"""

import numpy as np

from saliflow.core.video import Bytes
from saliflow.pipeline.compiling import kernel
from saliflow.pipeline.methods.background.kernels.pixels import LEVEL, f32

_REACH_PIXELS = 3
_EDGE_CONTRAST_SHARE = 0.4
_CORE_SOLITUDE = 8  # a step of evidence; in solitude a halo has more of it
u8, u16, u64 = np.uint8, np.uint16, np.uint64


@kernel
def grow(mask: Bytes, pixels: int) -> Bytes:
    """The maximum within so many pixels."""
    grown, framed, stride = np.empty_like(mask), _framed(mask), mask.shape[1] + 2
    for _ in range(pixels):
        framed = _dilate(framed, stride, u8(0))
    _unframe(framed, grown)
    return grown


@kernel
def clean(evidence: Bytes, contrast: Bytes, solitude: Bytes, trim_halos: bool) -> Bytes:
    """Evidence without specks and cracks, and without the halo that blur gives an object of high contrast."""
    solid, stride = np.empty_like(evidence), evidence.shape[1] + 2
    _unframe(_median(_framed(evidence), stride), solid)
    top, bottom = _rows_above_level(solid)
    if top >= bottom:
        return solid
    top, bottom = max(top - _REACH_PIXELS, 0), bottom + _REACH_PIXELS
    capped, own, alone = (
        _framed(solid[top:bottom]),
        _framed(contrast[top:bottom]),
        _framed(solitude[top:bottom]),
    )
    for n in range(len(capped)):
        capped[n] = min(capped[n], u8(2 * LEVEL))
    smooth = _blur(_dilate(_dilate(capped, stride, u8(0)), stride, u8(255)), stride)
    core, peak = _dilate(smooth, stride, u8(255)), _dilate(own, stride, u8(0))
    # Outside the core of a region, the decision level is at a share of the nearby peak of contrast.
    for n in range(len(smooth) if trim_halos else 0):
        is_core = core[n] >= u8(LEVEL + alone[n] // _CORE_SOLITUDE)
        limit = f32(LEVEL / _EDGE_CONTRAST_SHARE) * own[n] / (peak[n] + f32(0.5)) + f32(255) * f32(is_core)
        smooth[n] = u8(np.int32(min(f32(smooth[n]), limit)))
    _unframe(smooth, solid[top:bottom])
    return solid


@kernel
def _rows_above_level(evidence: Bytes) -> tuple[int, int]:
    top, bottom = len(evidence), 0
    for y in range(len(evidence)):
        most = u8(0)
        for x in range(evidence.shape[1]):
            most = max(most, evidence[y, x])
        if most >= LEVEL:
            top, bottom = min(top, y), y + 1
    return top, bottom


@kernel
def _framed(image: Bytes) -> Bytes:
    height, width = image.shape
    framed = np.empty((height + 2) * (width + 2), u8)
    for y in range(height):
        start = u64((y + 1) * (width + 2) + 1)
        for x in range(width):
            framed[start + u64(x)] = image[y, x]
    return _repeat_edges(framed, width + 2)


@kernel
def _unframe(framed: Bytes, image: Bytes) -> None:
    height, width = image.shape
    for y in range(height):
        start = u64((y + 1) * (width + 2) + 1)
        for x in range(width):
            image[y, x] = framed[start + u64(x)]


@kernel
def _repeat_edges(framed: Bytes, stride: int) -> Bytes:
    for n in range(stride, len(framed) - stride, stride):
        framed[n], framed[n + stride - 1] = framed[n + 1], framed[n + stride - 2]
    first, second, last, before_last = framed, framed[stride:], framed[-stride:], framed[-2 * stride :]
    for x in range(stride):
        first[x], last[x] = second[x], before_last[x]
    return framed


@kernel
def _dilate(above: Bytes, stride: int, flip: np.uint8) -> Bytes:
    """The maximum; or with `flip` 255, the minimum."""
    line, below, framed = above[stride:], above[2 * stride :], np.empty_like(above)
    out = framed[stride + 1 :]
    for n in range(len(below) - 2):
        most = u8(0)
        for x in range(3):
            most = max(most, u8(above[n + x] ^ flip), u8(line[n + x] ^ flip), u8(below[n + x] ^ flip))
        out[n] = most ^ flip
    return _repeat_edges(framed, stride)


@kernel
def _blur(above: Bytes, stride: int) -> Bytes:
    line, below, framed = above[stride:], above[2 * stride :], np.empty_like(above)
    out = framed[stride + 1 :]
    for n in range(len(below) - 2):
        corners = above[n] + above[n + 2] + below[n] + below[n + 2]
        sides = above[n + 1] + line[n] + line[n + 2] + below[n + 1]
        out[n] = u16(u16(corners) + 2 * u16(sides) + 4 * u16(line[n + 1]) + 8) >> 4
    return _repeat_edges(framed, stride)


@kernel
def _median(above: Bytes, stride: int) -> Bytes:
    """Of three sorted columns, it is the middle of: the highest low, the middle middle, and the lowest high."""
    line, below, framed = above[stride:], above[2 * stride :], np.empty_like(above)
    out = framed[stride + 1 :]
    for n in range(len(below) - 2):
        left = _sorted(above[n], line[n], below[n])
        centre = _sorted(above[n + 1], line[n + 1], below[n + 1])
        right = _sorted(above[n + 2], line[n + 2], below[n + 2])
        middle = _sorted(left[1], centre[1], right[1])[1]
        out[n] = _sorted(max(left[0], centre[0], right[0]), middle, min(left[2], centre[2], right[2]))[1]
    return framed


@kernel
def _sorted(one: np.uint8, two: np.uint8, three: np.uint8) -> tuple[np.uint8, np.uint8, np.uint8]:
    low, high = min(one, two), max(one, two)
    return min(low, three), max(low, min(high, three)), max(high, three)
