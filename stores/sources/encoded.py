"""Frames from video files and URLs."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, dropwhile, islice
from typing import Any, Self

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags

from saliflow.core.errors import InputError
from saliflow.core.pixels import conform
from saliflow.core.video import Bools, Bytes, Frame, FrameSpec, Ints, VideoInfo
from saliflow.stores.sources.container import Container, Cursor, packets, pictures, video_tracks
from saliflow.stores.sources.levels import Levels, measure_levels
from saliflow.stores.sources.packets import OPENING_PACKETS, PacketIndex, scan
from saliflow.stores.sources.picture import Converter, Orientation, bit_depth, deep_values, shown_size
from saliflow.stores.sources.timeline import increasing_times
from saliflow.stores.sources.video import (
    ASSUMED_RATE,
    MAX_PIXELS,
    TIME_SLACK,
    UNREAD_TRACK,
    IndexedVideo,
    ThreadedDamageError,
    Video,
    checked_size,
)

TIME_DECIMALS = 9  # so that both ways of reading give the very same times
_FRAMES_CHECKED = 8
_LEVEL_SAMPLES = 16
_LONGEST_KEYFRAME_INTERVAL = 750  # frames

Picture = tuple[av.VideoFrame, bool]
Choice = Callable[[Iterator[av.Packet], av.VideoStream], Iterator[av.Packet]]
"""Which of a stream's packets go to its decoder."""


def _all(source: Iterator[av.Packet], _: av.VideoStream) -> Iterator[av.Packet]:
    return source


@dataclass(frozen=True, kw_only=True)
class Encoded(Video):
    container: Container
    orientation: Orientation
    levels: Levels | None
    after_loss: Ints = field(repr=False)
    retimed: bool = False
    """Its times are not those of its packets."""
    opened: Cursor | None = field(default=None, repr=False)
    """Only within `kept_open`."""

    def _pictures(
        self,
        threads: int,
        keyframes: Ints | None = None,
        choose: Choice = _all,
    ) -> Generator[Picture, None, None]:
        """From the start, or from the second of two `keyframes`."""
        after_loss, spoiled = set(self.after_loss.tolist()), False
        with ExitStack() as files:
            kept = self.opened if keyframes is not None else None
            cursor = kept or Cursor(*files.enter_context(self.container.open(threads)))
            stream = cursor.stream
            source = (
                packets(cursor.container, stream) if keyframes is None else cursor.packets_from(keyframes)
            )
            stream.codec_context.skip_frame = "DEFAULT"
            for picture, damaged in pictures(stream, choose(source, stream)):
                if damaged and threads > 1:
                    raise ThreadedDamageError
                spoiled = picture.pts in after_loss or (spoiled and not picture.key_frame)
                yield picture, damaged or spoiled


@dataclass(frozen=True, kw_only=True)
class SeekableFile(Encoded, IndexedVideo):
    """A file whose decoded timestamps match its packets. A lost frame repeats the one before, and is marked."""

    stamps: Ints = field(repr=False)
    packets: Ints = field(repr=False)
    keyframes: Ints = field(repr=False)
    leading: Bools = field(repr=False)
    """Of each pair of frames, the one that is decoded first."""

    def part(self, start: int, stop: int | None) -> Self:
        stamps = self.stamps[start:stop]
        low, high = np.searchsorted(self.keyframes[:, 0], stamps[[0, -1]], "right") if len(stamps) else (0, 0)
        return replace(
            super().part(start, stop),
            stamps=stamps,
            packets=self.packets[start:stop],
            leading=self.leading[start:stop],
            keyframes=self.keyframes[max(0, low - 2) : high],
        )

    def at_rate(self, fps: float) -> Self:
        return replace(super().at_rate(fps), retimed=True)

    @contextmanager
    def kept_open(self, threads: int = 1) -> Iterator[Self]:
        with self.container.open(threads) as opened:
            yield replace(self, opened=Cursor(*opened))

    def frames(self, spec: FrameSpec, *, threads: int = 1) -> Generator[Frame, None, None]:
        return self._frames(spec, threads, alone=False)

    def intact_frames(self, spec: FrameSpec) -> list[Frame] | None:
        """None if any is damaged, or if they depend on what comes before their keyframe."""
        frames = list(self._frames(spec, 1, alone=True))
        return None if any(each.damaged for each in frames) else frames

    def _frames(self, spec: FrameSpec, threads: int, *, alone: bool) -> Generator[Frame, None, None]:
        convert, wanted = Converter(spec, self.orientation, self.levels), self._wanted(spec.every)

        def sparing(source: Iterator[av.Packet], stream: av.VideoStream) -> Iterator[av.Packet]:
            """Up to the last packet of these frames. Those not wanted are left out, unless others need them."""
            # Only H.264 says for certain that no other picture is predicted from one.
            may_spare = spec.every > 1 and not len(self.after_loss) and stream.codec_context.name == "h264"
            left = len(wanted)
            for packet in source:
                at = min(int(self.stamps.searchsorted(packet.pts or 0)), len(wanted) - 1)
                is_own = self.stamps[at] == packet.pts
                if may_spare:
                    stream.codec_context.skip_frame = "DEFAULT" if is_own and wanted[at] else "NONREF"
                yield packet
                if not (left := left - is_own):
                    return

        with closing(self._from_first_frame(threads, sparing, alone=alone)) as decoded:
            shown = upcoming = None
            frame, spoiled = Frame(0, 0.0, black(spec)), False
            for (index, time), stamp, is_wanted in zip(
                self.numbered(), map(int, self.stamps), wanted, strict=True
            ):
                if not is_wanted:
                    yield Frame(index, time, frame.pixels, frame.damaged, repeated=True)
                    continue
                while upcoming is None or (upcoming[0].pts or 0) < stamp:
                    shown = upcoming or shown
                    if (upcoming := next(decoded, None)) is None:
                        break
                    if (upcoming[0].pts or 0) < stamp and upcoming[0].key_frame:
                        spoiled = False  # it lies among the frames that are passed over
                if upcoming and upcoming[0].pts == stamp:
                    spoiled = spoiled and not upcoming[0].key_frame
                    frame = Frame(index, time, convert(upcoming[0]), upcoming[1] or spoiled)
                else:
                    spoiled = True
                    frame = Frame(index, time, convert(shown[0]) if shown else black(spec), damaged=True)
                yield frame

    def keyframe_positions(self) -> Ints:
        positions = np.searchsorted(self.stamps, self.keyframes[:, 0]).clip(max=len(self.stamps) - 1)
        return positions[self.stamps[positions] == self.keyframes[:, 0]]

    def _wanted(self, every: int) -> Bools:
        """Of each `every` frames, the first. Of a pair, the one decoded first, as the other is often a B-frame."""
        return self.leading if every == 2 else (self.first + np.arange(len(self.stamps))) % every == 0

    def _from_first_frame(
        self, threads: int, choose: Choice, *, alone: bool
    ) -> Generator[Picture, None, None]:
        earlier = self.keyframes[self.keyframes[:, 0] <= self.stamps[0]][-2:]
        if self.first and len(earlier) == 2:
            decoded: Iterator[Picture] = self._pictures(threads, earlier, choose)
            keyframe = int(earlier[-1, 0])
            decoded = dropwhile(lambda each: (each[0].pts or 0) < keyframe, decoded)
            first = next(decoded, None)
            # Anything but the intact keyframe would show that these pictures depend on where decoding began.
            if first and first[0].pts == keyframe and first[0].pict_type == 1 and not first[1]:
                yield from chain([first], decoded)
                return
            if alone:
                return
        yield from self._pictures(threads, None, choose)


def black(spec: FrameSpec) -> Bytes:
    return conform(np.zeros(spec.size, np.uint8), spec)


@dataclass(frozen=True, kw_only=True)
class SequentialFile(Encoded):
    """A file that can only be read exactly from its start."""

    packet_count: int
    start: float = 0.0
    end: float = math.inf

    @property
    def info(self) -> VideoInfo:
        return VideoInfo(self.size, self.fps)

    @property
    def expected_frames(self) -> int:
        return max(0, round(min(self.packet_count, self.end * self.fps) - self.start * self.fps))

    def between(self, start: float, end: float) -> Self:
        return replace(self, start=max(start, self.start), end=min(end, self.end))

    def at_rate(self, fps: float) -> Self:
        return replace(self, fps=fps, retimed=True)

    def frames(self, spec: FrameSpec, *, threads: int = 1) -> Iterator[Frame]:
        convert = Converter(spec, self.orientation, self.levels)
        stamped = ((None if self.retimed else each[0].time, each) for each in self._pictures(threads))
        for index, (time, (picture, damaged)) in enumerate(increasing_times(stamped, self.fps)):
            if time >= self.end - TIME_SLACK:
                return
            if time >= self.start - TIME_SLACK:
                yield Frame(index, round(time, TIME_DECIMALS), convert(picture), damaged)


def open_encoded(
    file: Container, fps: float | None = None, *, square_pixels: bool = True
) -> SeekableFile | SequentialFile:
    """`fps` overrules the file's timestamps."""
    with ExitStack() as stack:
        container, stream = stack.enter_context(file.open())
        index = scan(file, container, stream)
        file, index = _by_own_index(file, index) if index.is_renumbered else (file, index)
        opening = _opening(index.opening, container, stream)
        if not opening and index.count > OPENING_PACKETS:  # it may start long before a keyframe
            container, stream = stack.enter_context(file.open())
            opening = _opening(packets(container, stream), container, stream)
        if not opening:
            raise InputError(
                f"{file.address}: none of its frames can be decoded. "
                f"It is empty, damaged, or past the limit of {MAX_PIXELS:,} pixels a frame"
            )
        first, unit = opening[0], float(stream.time_base or 1)
        aspect = float(stream.sample_aspect_ratio or 1) if square_pixels else 1.0
        # B-frames with timestamps in file order: the muxer numbered the packets, not the pictures.
        mistimed = stream.codec_context.has_b_frames and not _in_order(opening)
        timing = index.notes if _has_rate(file, container, stream) else (ASSUMED_RATE,)
        notes = (*_other_tracks(file, container, stream), *(() if fps else timing))

    undecodable = int(np.searchsorted(index.stamps, first.pts or 0)) if index.exact and not mistimed else 0
    stamps = index.stamps[undecodable:]
    late = (
        (f"starts between keyframes: its first {undecodable} frames cannot be decoded",)
        if undecodable
        else ()
    )
    common: dict[str, Any] = {
        "address": file.address,
        "size": checked_size(*shown_size(first, aspect), file.address),
        "fps": index.fps,
        "losses": late + index.losses,
        "notes": notes,
        "container": file,
        "orientation": Orientation.of(first),
        "levels": _deep_levels(file, index, first),
        "after_loss": index.after_loss,
    }
    checked = [each.pts for each in opening][: len(stamps)]
    video: SeekableFile | SequentialFile = SequentialFile(**common, packet_count=index.count)
    if index.exact and len(stamps) and checked == stamps[: len(checked)].tolist() and _seeks_pay(file, index):
        times = ((stamps - stamps[0]) * unit).round(TIME_DECIMALS)
        video = SeekableFile(
            **common,
            times=times,
            stamps=stamps,
            packets=index.packets[undecodable:],
            keyframes=index.keyframes,
            leading=_leading(index.packets[undecodable:, 0]),
        )
    return video.at_rate(fps) if fps else video


def _leading(places: Ints) -> Bools:
    pairs = np.append(places, [np.iinfo(places.dtype).max] * (len(places) % 2)).reshape(-1, 2)
    return (pairs == pairs.min(axis=1, keepdims=True)).ravel()[: len(places)]


def _by_own_index(file: Container, index: PacketIndex) -> tuple[Container, PacketIndex]:
    """A damaged AVI file is read by its own index, if that survives, so that later frames keep their times."""
    by_index = replace(file, options={"fflags": "+sortdts"})
    with by_index.open() as (container, stream):
        if (better := scan(by_index, container, stream)).count <= index.count:
            return file, index
    lost = f"has lost {better.count - index.count} frames, where its data is damaged"
    return by_index, replace(better, losses=(lost, *better.losses), opening=index.opening)


def _opening(
    source: Iterable[av.Packet], container: InputContainer, stream: av.VideoStream
) -> list[av.VideoFrame]:
    """The first pictures, by which to check the packets' timestamps."""
    rest = iter(source)
    first = list(islice(rest, _FRAMES_CHECKED))
    # MP4 has one packet for each picture, so the first settles it, unless the timestamps take no note of B-frames.
    plain = container.format.name.startswith("mov") and not (
        stream.codec_context.has_b_frames and _in_order(first)
    )
    decoded = pictures(stream, chain(first, rest))
    return [picture for picture, _ in islice(decoded, 1 if plain else _FRAMES_CHECKED)]


def _in_order(stamped: Sequence[av.Packet | av.VideoFrame]) -> bool:
    return [each.pts for each in stamped] == sorted(each.pts or 0 for each in stamped)


def _seeks_pay(file: Container, index: PacketIndex) -> bool:
    """Not where each worker would download all of the file, or each seek decode much of it."""
    runs = np.diff([0, *np.searchsorted(index.stamps, index.keyframes[:, 0]), len(index.stamps)])
    is_download = file.web_file and not file.web_file.facts.has_ranges
    return not is_download and np.average(runs, weights=runs) <= _LONGEST_KEYFRAME_INTERVAL


def _has_rate(file: Container, container: InputContainer, stream: av.VideoStream) -> bool:
    """A bare stream has no timestamps, but its pictures or its name may give a rate."""
    if file.format == "rawvideo":
        return "framerate" in file.options
    kind = container.format
    is_bare = Flags.no_timestamps in Flags(kind.flags) or kind.name.endswith("_pipe")
    return not is_bare or bool(stream.codec_context.framerate)


def _other_tracks(file: Container, container: InputContainer, read: av.VideoStream) -> Iterator[str]:
    for number, track in enumerate(video_tracks(container), 1):
        if track.index != read.index and not file.track:
            size = f"{track.width}x{track.height}"
            yield f"{UNREAD_TRACK} ({size}) that was not read. --track {number} reads it"


def _deep_levels(file: Container, index: PacketIndex, first: av.VideoFrame) -> Levels | None:
    """The range in use, for deep video that fills too little of its nominal range to survive in 8 bits."""
    if bit_depth(first) <= 8:
        return None

    def samples() -> Iterator[np.ndarray]:
        yield deep_values(first)
        with file.open() as (container, stream):
            for _, stamp in index.keyframes[:: max(1, len(index.keyframes) // _LEVEL_SAMPLES)].tolist():
                container.seek(stamp, stream=stream)
                for picture, _ in islice(pictures(stream, packets(container, stream)), 1):
                    yield deep_values(picture)

    levels = measure_levels(samples())
    grey = len(first.format.components) < 3
    return levels if grey or levels.high - levels.low <= 2 ** bit_depth(first) / 4 else None
