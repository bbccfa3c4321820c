"""Loops over regions, which are given as the flat positions of their pixels and a flat image of labels."""

import numpy as np

from saliflow.core.video import Bytes, Floats, Ints
from saliflow.pipeline.compiling import exact_kernel, kernel
from saliflow.pipeline.methods.background.kernels.pixels import f32

OUTLINE = np.dtype(
    [
        ("area", "f8"),
        ("residual", "f8"),  # its size, summed over the region
        ("brightening", "f8"),  # the sum of its luma
        ("shared", "f8"),  # the length of the border with other things that are not background
        ("free", "f8"),  # the length of the border with the background
        ("in_frame", "f8"),  # how much of that is an edge in the frame only
        ("in_background", "f8"),  # and in the background image only
        ("step", "f8"),  # the residual's step across it
        ("depth", "f8"),  # the residual just inside it
        ("frame_texture", "f8"),  # the frame's squared gradient within the region
        ("background_texture", "f8"),  # the background's
        ("common_texture", "f8"),  # the product of the two
    ]
)
_EDGE_RATIO, _LEAST_EDGE_LEVELS = 1.5, 3


@kernel
def sum_outlines(
    where: Ints, labels: Ints, mask: Bytes, frame: Bytes, residual: Floats, width: int, outlines: Floats
) -> None:
    """Compare frame and background in the colour step across each region's border, and in the texture within."""
    y, height = 0, len(labels) // width
    for n in where:
        while n >= (y + 1) * width:
            y += 1
        x, outline = n - y * width, outlines[labels[n]]
        outline.area += 1
        outline.brightening += residual[0, n]
        outline.residual += abs(residual[0, n]) + abs(residual[1, n]) + abs(residual[2, n])
        for axis in range(2):
            stride, at, length = (width, y, height) if axis else (1, x, width)
            if not 2 <= at < length - 2:
                continue
            if labels[n - stride] and labels[n + stride]:
                new = f32(frame[0, n + stride]) - f32(frame[0, n - stride])
                old = new - residual[0, n + stride] + residual[0, n - stride]
                outline.frame_texture += new * new
                outline.common_texture += new * old
                outline.background_texture += old * old
                continue
            for way in (-stride, stride):
                outer, inner = n + 2 * way, n - 2 * way if labels[n - 2 * way] else n
                if labels[n + way]:
                    continue
                if mask[outer]:
                    outline.shared += 1
                    continue
                seen = known = f32(0)
                for channel in range(3):
                    step = f32(frame[channel, inner]) - f32(frame[channel, outer])
                    added = residual[channel, inner] - residual[channel, outer]
                    seen, known = seen + abs(step), known + abs(step - added)
                    outline.step += abs(added)
                    outline.depth += abs(residual[channel, inner])
                outline.free += 1
                outline.in_frame += seen > _EDGE_RATIO * known + _LEAST_EDGE_LEVELS
                outline.in_background += known > _EDGE_RATIO * seen + _LEAST_EDGE_LEVELS


@exact_kernel
def paint_times(where: Ints, times: Floats, after: float, before: float, mask: Bytes) -> None:
    """Set in `mask` the pixels whose time lies between `after` and `before`."""
    for n in where:
        mask[n] = 255 * (after < times[n] < before)
