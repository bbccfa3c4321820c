"""Putting idle cores to work on a task's decoding."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import islice
from typing import TypeVar

from saliflow.cluster.tasks import spare_threads
from saliflow.core.video import Frame, FrameSpec, Size
from saliflow.stores.sources.arrays import ArrayVideo
from saliflow.stores.sources.video import ThreadedDamageError, Video

T = TypeVar("T")

_THREADS_PAY_FROM = 200_000  # pixels
_BATCH_PIXELS, _LONGEST_BATCH, _BATCHES = 1_100_000, 8, 4


def with_frames(video: Video, spec: FrameSpec, consume: Callable[[Iterator[Frame]], T]) -> T:
    """`consume(frames)`, decoded on all spare threads; and again on one, if the video turns out to be damaged."""
    threads = spare_threads()
    if threads > 1 and video.size.area >= _THREADS_PAY_FROM and not isinstance(video, ArrayVideo):
        frames = _read_ahead(video.frames(spec, threads=threads), spec.size)
        with suppress(ThreadedDamageError), closing(frames):
            return consume(frames)
    return consume(video.frames(spec))


def _read_ahead(frames: Iterator[Frame], size: Size) -> Generator[Frame, None, None]:
    """The same frames from a thread of their own, so that the decoder does not wait while the method works."""
    length = max(1, min(_LONGEST_BATCH, _BATCH_PIXELS // size.area))

    def batch() -> list[Frame]:
        return list(islice(frames, length))

    with ThreadPoolExecutor(1, "saliflow-reader") as reader:
        coming = deque(reader.submit(batch) for _ in range(_BATCHES))
        while ready := coming.popleft().result():
            coming.append(reader.submit(batch))
            yield from ready
