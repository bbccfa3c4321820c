"""Decoding a file in pieces that begin at keyframes, several at once.

Pieces do not wait for each other as the threads of one decoder do, and they can be decoded on other machines.
"""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from saliflow.core.video import Frame, FrameSpec
from saliflow.stores.sources.encoded import SeekableFile

_BYTES_AHEAD = 200 << 20
_LEAST_FRAMES = 48
_PATIENCE_SECONDS = 30  # workers may have been given other work, or have paused for want of memory


class Decoders(NamedTuple):
    """`submit` gives the future of a piece's `intact_frames`."""

    submit: Callable[[SeekableFile, FrameSpec], Future[Any]]
    at_once: int
    """How many pieces may be under way or waiting to be read."""
    least_frames: int = _LEAST_FRAMES


@contextmanager
def piecewise_reader(
    video: SeekableFile, spec: FrameSpec, threads: int, decoders: Decoders | None = None
) -> Iterator[Callable[[SeekableFile], Generator[Frame, None, None]]]:
    """What reads the frames of a part of `video`: with `decoders`, or else on `threads`."""
    # Over a network, the seeks and the further openings would cost more than they save.
    on_threads = decoders is None and threads > 1 and video.container.is_local
    with decoder_threads(video, threads) if on_threads else nullcontext(decoders) as chosen:
        yield (
            lambda part: (
                _in_pieces(part, spec, chosen, threads) if chosen else part.frames(spec, threads=threads)
            )
        )


@contextmanager
def decoder_threads(video: SeekableFile, threads: int) -> Iterator[Decoders]:
    """One fewer than `threads`, or they would crowd out what reads their frames. Each keeps the file open."""
    own = threading.local()

    def decode(piece: SeekableFile, spec: FrameSpec) -> list[Frame] | None:
        if not hasattr(own, "video"):
            own.video = files.enter_context(video.kept_open())
        return replace(piece, opened=own.video.opened).intact_frames(spec)

    with ExitStack() as files, ThreadPoolExecutor(max(1, threads - 1), "saliflow-decoder") as pool:
        yield Decoders(lambda *piece: pool.submit(decode, *piece), threads + 1)


def _in_pieces(
    video: SeekableFile, spec: FrameSpec, decoders: Decoders, threads: int
) -> Generator[Frame, None, None]:
    """One decoder reads on from a piece that fails. It reads all if too few fit in memory to beat its `threads`."""
    edges = _edges(video, decoders.least_frames)
    piece_bytes = 3 * spec.size.area * (int(np.diff(edges).max()) // spec.every + 1)
    most = min(decoders.at_once, _BYTES_AHEAD // piece_bytes, len(edges) - 1)
    pieces = (video.part(*span) for span in pairwise(edges if most > max(1, threads / 2) else ()))
    coming: deque[Future[Any]] = deque()
    done, last = 0, None
    try:
        while done < len(video.times):
            coming.extend(decoders.submit(each, spec) for each in islice(pieces, most - len(coming)))
            if not (frames := coming and _first_of(coming)):
                break
            for frame in frames:
                yield (last := _continuing(frame, last))
            done += len(frames)
    finally:
        for each in coming:
            each.cancel()
    if done < len(video.times):
        with closing(video.part(done, None).frames(spec, threads=threads)) as rest:
            for frame in rest:
                yield (last := _continuing(frame, last))


def _first_of(coming: deque[Future[Any]]) -> list[Frame] | None:
    """None whatever went wrong, since reading it here will show if the fault is the file's."""
    with suppress(Exception):
        frames = coming[0].result(_PATIENCE_SECONDS)
        coming.popleft()
        return frames if isinstance(frames, list) else None
    return None


def _edges(video: SeekableFile, least_frames: int) -> list[int]:
    edges = [0]
    for position in video.keyframe_positions().tolist():
        if position - edges[-1] >= least_frames:
            edges.append(position)
    return [*edges, len(video.times)]


def _continuing(frame: Frame, last: Frame | None) -> Frame:
    """A piece that begins with frames that are passed over does not know which picture they repeat."""
    is_stray = frame.repeated and last is not None and frame.pixels is not last.pixels
    return replace(frame, pixels=last.pixels) if is_stray and last else frame
