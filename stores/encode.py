"""Writing video that browsers play, and images."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
from upath import UPath

from saliflow.core.pixels import encode_image
from saliflow.core.video import Bytes
from saliflow.stores.files import is_local, put, replacing

_TICKS = 90_000
_SMPTE170M, _LIMITED_RANGE = 6, 1


@contextmanager
def local_draft(path: UPath) -> Iterator[Path]:
    """A file to write on this machine, which becomes `path` once the block has ended well."""
    if is_local(path):
        with replacing(path) as draft:
            yield draft
        return
    with tempfile.TemporaryDirectory() as folder:
        yield (draft := Path(folder, path.name))
        with draft.open("rb") as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)


def write_video(path: UPath, frames: Iterable[tuple[float, Bytes]], fps: float, *, threads: int = 1) -> int:
    """H.264 in MP4 from (seconds, RGB frame) pairs, keeping their timing. Returns the number of frames."""
    count = 0
    with (
        local_draft(path) as draft,
        av.open(f"file:{draft}", "w", "mp4", options={"movflags": "faststart"}) as file,
    ):
        rate = Fraction(fps).limit_denominator(1001)
        stream = file.add_stream("libx264", rate, options={"preset": "veryfast", "crf": "21"})
        stream.time_base = stream.codec_context.time_base = Fraction(1, _TICKS)
        stream.codec_context.colorspace, stream.codec_context.color_range = _SMPTE170M, _LIMITED_RANGE
        stream.thread_count, stream.thread_type = threads, "FRAME"
        start, tick = 0.0, -1
        for count, (time, rgb) in enumerate(frames, 1):
            if rgb.shape[0] % 2 or rgb.shape[1] % 2:  # 4:2:0 needs even sides
                rgb = cv2.copyMakeBorder(rgb, 0, rgb.shape[0] % 2, 0, rgb.shape[1] % 2, cv2.BORDER_REPLICATE)
            if count == 1:
                start, stream.height, stream.width = time, *rgb.shape[:2]
            planes: Bytes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
            picture = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
            picture.pts = tick = max(tick + 1, round((time - start) * _TICKS))
            picture.time_base = Fraction(1, _TICKS)
            file.mux(stream.encode(picture))
        file.mux(stream.encode(None))
    return count


def write_image(path: UPath, image: Bytes) -> None:
    put(path, encode_image(image, path.suffix))
