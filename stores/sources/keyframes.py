"""A file as a quick search reads it: keyframes alone, and some stretches in full."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from saliflow.core.video import Frame, FrameSpec, Ints, Skimmable
from saliflow.stores.sources.encoded import SeekableFile, black
from saliflow.stores.sources.pieces import Decoders, decoder_threads, piecewise_reader

_ROUGH_FROM_SHRINKING = 16
"""Shrinking to this share of the pixels smooths a keyframe's blocks as well as its decoder would."""
_BYTES_AHEAD, _MOST_AHEAD, _KEPT_BEHIND = 20 << 20, 48, 8


@contextmanager
def skimmable(video: SeekableFile, spec: FrameSpec, threads: int = 1) -> Iterator[Skimmable]:
    deblock = video.size.area < _ROUGH_FROM_SHRINKING * spec.size.area
    rough = replace(video, container=replace(video.container, deblock=deblock))
    with (
        decoder_threads(rough, threads if video.container.is_local else 1) as decoders,
        video.kept_open(threads) as kept,
        piecewise_reader(video, spec, threads) as read,
    ):
        yield Skimmable(
            video.times,
            video.keyframe_positions(),
            video.packets[:, 1],
            _Keyframes(rough, replace(spec, every=1), decoders).read,
            lambda start, stop: read(kept.part(int(start), int(stop))),
        )


class _Keyframes:
    """Each is a piece of one frame. Those that were decoded ahead for one reading serve the next."""

    def __init__(self, video: SeekableFile, spec: FrameSpec, decoders: Decoders) -> None:
        self._video, self._spec, self._decoders = video, spec, decoders
        self._most_ahead = max(1, min(_MOST_AHEAD, _BYTES_AHEAD // (3 * spec.size.area)))
        self._futures: dict[int, Future[Any]] = {}

    def read(self, positions: Ints, all_needed: bool) -> Iterator[Frame]:
        """One that cannot be decoded alone is black, and marked as damaged."""
        video, futures = self._video, self._futures
        for at, position in enumerate(map(int, positions)):
            ahead = min(self._most_ahead, _MOST_AHEAD if all_needed else 2 + at // 8)
            for each in positions[at : at + ahead].tolist():
                if each not in futures:
                    futures[each] = self._decoders.submit(video.part(each, each + 1), self._spec)
            for passed in sorted(each for each in futures if each < position)[:-_KEPT_BEHIND]:
                del futures[passed]
            yield from futures[position].result() or [
                Frame(video.first + position, float(video.times[position]), black(self._spec), damaged=True)
            ]
