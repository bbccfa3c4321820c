"""Spreading one video over the cores: into tasks, and within a task onto decoder threads."""

import math
from collections import deque
from collections.abc import Callable, Container, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import TypeVar

from saliflow.cluster.lending import idle_workers
from saliflow.cluster.pool import Spread
from saliflow.cluster.running import report, spare_threads
from saliflow.core.stage import Row, Stage
from saliflow.core.video import Frame, FrameSpec, Size, VideoInfo
from saliflow.pipeline.restarts import Shards, restarted_rows
from saliflow.pipeline.stopwatch import Stopwatch
from saliflow.stores.sources.arrays import ArrayVideo
from saliflow.stores.sources.encoded import SeekableFile
from saliflow.stores.sources.keyframes import skimmable
from saliflow.stores.sources.pieces import Decoders, piecewise_reader
from saliflow.stores.sources.video import IndexedVideo, ThreadedDamageError, Video

T = TypeVar("T")

_LONGEST_RUN = 16  # shards
_THREADS_PAY_FROM, _WORKERS_PAY_FROM = 200_000, 900_000  # pixels
_LEAST_SHRINKING, _FRAMES_FOR_A_WORKER = 4, 96
_BATCH_PIXELS, _LONGEST_BATCH = 1_100_000, 32
_PIXELS_AHEAD, _LEAST_BATCHES = 20_000_000, 4  # enough to last while a method works through its opening


def runs_for(missing: Sequence[int], stage: Stage, size: Size, spread: Spread) -> Iterator[range]:
    """The missing shards of one video, grouped into as many tasks as can be made use of."""
    in_vain = stage.brief and size.area < _THREADS_PAY_FROM and not spread.processes
    return runs_of(missing, 1 if in_vain else spread.slots, taper=spread.processes)


def runs_of(missing: Sequence[int], slots: int, *, taper: bool = True) -> Iterator[range]:
    """Consecutive shards for one decoder each, in long runs so as to seek little.

    With `taper`, the last runs are short so that workers end together. Threads need none: their decoders
    spread to the cores that fall idle.
    """
    at = 0
    while at < len(missing):
        share = (len(missing) - at) / (1.5 * slots) if taper and slots > 1 else len(missing) / slots
        longest = min(_LONGEST_RUN, math.ceil(share), len(missing) - at)
        length = 1
        while length < longest and missing[at + length] == missing[at] + length:
            length += 1
        yield range(missing[at], missing[at] + length)
        at += length


def with_rows(
    video: Video,
    stage: Stage,
    run: range,
    consume: Callable[[Iterator[tuple[int, Row]]], T],
    *,
    done: Callable[[], Container[int]] = set,
    watch: Stopwatch | None = None,
    workers: int = 1,
) -> T:
    """`consume` the shards of `run` that are not `done`, as (shard, row).

    Where it pays, frames are decoded on other threads, or on so many `workers` of a cluster.
    """
    info, shards = video.info, Shards.of(stage.context(video.info))
    spec, fed = stage.spec(info), shards.fed_for(run)
    start = fed.start if isinstance(video, IndexedVideo) else 0
    part = video.part(start, fed.stop) if isinstance(video, IndexedVideo) else video

    def rows(frames: Iterator[Frame]) -> Iterator[tuple[int, Row]]:
        finished = done()
        wanted = (shard for shard in run if shard not in finished)
        for each in restarted_rows(stage, info, frames, wanted, start=start, watch=watch):
            report(done=1)
            yield each

    def decoded(threads: int) -> Generator[Frame, None, None]:
        if not (isinstance(video, SeekableFile) and isinstance(part, SeekableFile)):
            yield from part.frames(spec, threads=threads)
        elif skim := stage.skimmer(info):
            # It starts afresh with each warm-up, so that a shard gets the same frames in whatever run it is.
            stretches = [
                each for each in shards.between_starts(run[0], len(video.times)) if each.start < fed.stop
            ]
            with skimmable(video.part(0, stretches[-1].stop), spec, threads) as skimmed:
                for stretch in stretches:
                    yield from skim(skimmed, stretch)
        else:
            with (
                _helpers(part, spec, workers) as helpers,
                piecewise_reader(part, spec, threads, helpers) as read,
            ):
                yield from read(part)

    def attempt(threads: int) -> T:
        if part.info.frames == 0:  # the video is shorter than its graph allowed for
            return consume(iter(()))
        inline = threads == 1 or video.size.area < _THREADS_PAY_FROM or isinstance(video, ArrayVideo)
        read = partial(_in_batches, watch=watch or Stopwatch()) if inline else _read_ahead
        with closing(read(decoded(1 if inline else threads), spec.size)) as frames:
            return consume(rows(frames))

    return with_decoder_threads(attempt)


@contextmanager
def _helpers(video: SeekableFile, spec: FrameSpec, workers: int) -> Iterator[Decoders | None]:
    """Only for frames that take much longer to decode than to send, once they are shrunk."""
    if workers < 2 or video.size.area < max(_WORKERS_PAY_FROM, _LEAST_SHRINKING * spec.size.area):
        yield None
        return
    with idle_workers("decode", SeekableFile.intact_frames) as submit:
        yield Decoders(submit, workers + 2, _FRAMES_FOR_A_WORKER)


def workers_for(run: range, stage: Stage, info: VideoInfo, spread: Spread) -> int:
    """How many of a cluster's workers would have nothing better to do than that run of shards."""
    frames, period = info.frames or 1, Shards.of(stage.context(info)).period
    own = min(run.stop * period, frames) - run.start * period if period else frames
    return math.ceil(spread.workers * own / frames - 0.25)


def with_decoder_threads(attempt: Callable[[int], T]) -> T:
    """`attempt(threads)` with all spare threads, and again with one if the video turns out to be damaged."""
    with suppress(ThreadedDamageError):
        return attempt(spare_threads())
    return attempt(1)


def _batch(frames: Iterator[Frame], size: Size) -> list[Frame]:
    ready, left = [], max(1, min(_LONGEST_BATCH, _BATCH_PIXELS // size.area))
    for frame in frames:
        ready.append(frame)
        if not (left := left - (not frame.repeated)):
            break
    return ready


def _in_batches(
    frames: Generator[Frame, None, None], size: Size, watch: Stopwatch
) -> Generator[Frame, None, None]:
    """The same frames. A decoder and a method that take turns frame by frame push each other out of the cache."""
    with closing(frames):
        while True:
            with watch.paused():
                ready = _batch(frames, size)
            if not ready:
                return
            yield from ready


def _read_ahead(frames: Generator[Frame, None, None], size: Size) -> Generator[Frame, None, None]:
    """The same frames from a thread of their own, so that the decoder does not wait while the method works."""
    batches = max(_LEAST_BATCHES, _PIXELS_AHEAD // max(size.area, _BATCH_PIXELS))
    with closing(frames), ThreadPoolExecutor(1, "saliflow-reader") as reader:
        coming = deque(reader.submit(_batch, frames, size) for _ in range(batches))
        try:
            while ready := coming.popleft().result():
                coming.append(reader.submit(_batch, frames, size))
                yield from ready
        finally:
            reader.shutdown(cancel_futures=True)
