"""Keeping the frames that are likely to become thumbnails, which would otherwise have to be decoded again.

To reach one frame of large video costs seconds, and in a file that cannot be sought, as much as the whole analysis.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import cv2
import numpy as np

from saliflow.core.pixels import encode_image, resize, ycc_to_rgb
from saliflow.core.stage import Row, Variable, blank
from saliflow.core.video import Bytes, PixelFormat, Size

THUMBNAIL_SIDE = 480
SMALLEST_SIDE = 320
"""Frames shorter than this both ways make poor thumbnails, and come from video that is quick to decode."""
APART_SECONDS = 2.0

_BYTES = 24_000
_NONE = blank((_BYTES,), "uint8")
STILL = Variable(
    "uint8", "the frame as a JPEG, for a few frames; else 0", {"byte": _BYTES}, compresses_to=0.005
)


def with_stills(
    scored: Iterable[tuple[Row, Bytes | None, float]], layout: PixelFormat, apart: int
) -> Iterator[Row]:
    """Rows with a `still` for the first frame, and for each whose score none of the next `apart` frames beats."""
    waiting: deque[dict[str, Any]] = deque()
    best, pixels = 0.0, None
    for position, (row, own, score) in enumerate(scored):
        if own is not None and score > best:
            yield from _emptied(waiting)
            best, pixels = score, own
        waiting.append({**row, "still": _encoded(own, layout) if own is not None and not position else _NONE})
        if pixels is not None and len(waiting) > apart:
            waiting[0]["still"], best, pixels = _encoded(pixels, layout), 0.0, None
        if pixels is None:
            yield from _emptied(waiting)
    if pixels is not None:
        waiting[0]["still"] = _encoded(pixels, layout)
    yield from waiting


def decoded(still: Bytes) -> Bytes | None:
    """The RGB picture, if the frame has one."""
    bgr = cv2.imdecode(still, cv2.IMREAD_COLOR) if still[0] else None
    return None if bgr is None else cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def _emptied(waiting: deque[dict[str, Any]]) -> Iterator[Row]:
    while waiting:
        yield waiting.popleft()


def _encoded(pixels: Bytes, layout: PixelFormat) -> Bytes:
    rgb = ycc_to_rgb(pixels) if layout == "ycc" else pixels
    rgb = resize(rgb, Size(*rgb.shape[:2]).within(THUMBNAIL_SIDE))
    for quality in (80, 60, 35):
        if len(jpeg := encode_image(rgb, ".jpg", quality=quality)) <= _BYTES:
            return np.frombuffer(jpeg.ljust(_BYTES, b"\0"), np.uint8)
    return _NONE
