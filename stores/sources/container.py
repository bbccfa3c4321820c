"""Opening a video file or URL with FFmpeg, and getting packets and pictures out of it."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import chain, dropwhile, islice
from typing import IO, Any

import av
from av.container import InputContainer
from av.stream import Disposition

from saliflow.core.address import public, with_slashes
from saliflow.core.errors import InputError
from saliflow.core.video import Ints, Size
from saliflow.stores.files import is_local, locate
from saliflow.stores.sources import playlists
from saliflow.stores.sources.video import MAX_PIXELS, checked_size
from saliflow.stores.sources.web import WebFile, is_web

_RAW_SIZES = {"qcif": Size(144, 176), "cif": Size(288, 352), "4cif": Size(576, 704), "sif": Size(240, 352)}
_RAW_SIZES |= {"720p": Size(720, 1280), "1080p": Size(1080, 1920)}
_TEXT_CODECS = {"ansi", "bintext", "idf", "xbin"}  # FFmpeg draws any text file as a terminal would
_ERRORS_IN_A_ROW = 1000
_RETRY_PAUSE = 0.005  # seconds
_PACKETS_PROBED = 100


@dataclass(frozen=True)
class Container:
    """How to open one file."""

    location: str = field(repr=False)
    format: str | None = None
    options: dict[str, str] = field(default_factory=dict)
    track: int | None = None
    """Which video track to read, from 1. By default the longest, then the largest."""
    visit: str = field(default="", compare=False)
    """See `WebFile.visit`."""
    deblock: bool = True
    """Without it decoding is faster, but errors add up from one keyframe to the next."""

    @property
    def address(self) -> str:
        return public(self.location)

    @property
    def web_file(self) -> WebFile | None:
        return WebFile(self.location, self.visit) if is_web(self.location) else None

    @property
    def is_local(self) -> bool:
        return not is_web(self.location) and is_local(locate(self.location))

    def open_bytes(self) -> IO[bytes]:
        if self.web_file:
            return self.web_file.open()
        path = locate(self.location)
        return path.open("rb") if is_local(path) else path.open("rb", block_size=2**22)

    @contextmanager
    def open(self, threads: int = 1) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        """The file and its chosen video stream."""
        with ExitStack() as stack:
            try:
                container = stack.enter_context(self._open(stack))
            except av.FFmpegError as error:
                raise InputError(f"{self.address}: not a video that can be read ({error.strerror})") from None
            stream = self._chosen(video_tracks(container))
            skipped = "default" if self.deblock else "all"
            stream.codec_context.options = {"max_pixels": str(MAX_PIXELS), "skip_loop_filter": skipped}
            stream.thread_count = threads
            stream.thread_type = "FRAME"
            try:
                yield container, stream
            except av.FFmpegError as error:
                if self.web_file and error.filename == container.name:  # its message holds the whole URL
                    raise InputError(f"{self.address}: cannot be fetched ({error.strerror})") from None
                raise

    def why_no_video(self) -> str | None:
        """None if FFmpeg finds moving pictures in the file."""
        try:
            with self.open() as (container, stream):
                if stream.codec_context.name in _TEXT_CODECS:
                    return "is not a video"
                opening = islice(packets(container, stream), _PACKETS_PROBED)
                count = len(list(islice(pictures(stream, opening), 2)))
        except (InputError, av.FFmpegError) as error:
            if isinstance(denied := error.__context__, PermissionError):
                return f"cannot be opened ({denied.strerror})"
            count = 0
        return ("is not a video", "is a still image in a format that is not read", None)[count]

    def _open(self, stack: ExitStack) -> InputContainer:
        options = {"max_pixels": str(MAX_PIXELS), **self.options}
        if (web := self.web_file) and web.facts.opening.startswith(playlists.HLS):
            return playlists.open_hls(web.address, options)
        file: Any
        if self.is_local:
            file = f"file:{locate(self.location).path}"
        else:
            file = stack.enter_context(self.open_bytes())
            # FFmpeg would fetch whatever the file refers to, and check no certificate.
            options["protocol_whitelist"] = "http,tcp" if web else "data"
        return av.open(file, "r", format=self.format, options=options, metadata_errors="ignore")

    def _chosen(self, tracks: list[av.VideoStream]) -> av.VideoStream:
        if not tracks:
            raise InputError(f"{self.address}: holds no video track that can be decoded")
        if self.track and self.track > len(tracks):
            raise InputError(f"{self.address}: has no video track {self.track}, only {len(tracks)}")
        lengths = {each.index: float((each.duration or 0) * (each.time_base or 0)) for each in tracks}
        stream = max(
            [tracks[self.track - 1]] if self.track else tracks,
            key=lambda each: (lengths[each.index] >= max(lengths.values()) / 2, each.width * each.height),
        )
        if stream.width:
            checked_size(stream.height, stream.width, self.address)
        return stream


@dataclass
class Cursor:
    """An open file, and how far it has been read."""

    container: InputContainer
    stream: av.VideoStream
    _keyframe: int | None = None

    def packets_from(self, keyframes: Ints) -> Iterator[av.Packet]:
        """From the second of two keyframes, each as its times of showing and of decoding.

        A seek may land late, so it goes to the first. If that was the last to be read, there is no need to go back.
        """
        (before, early_enough), (wanted, _) = keyframes.tolist()
        if self._keyframe == before:
            self.stream.codec_context.flush_buffers()
        else:
            self.container.seek(early_enough, stream=self.stream)
        self._keyframe = None
        for packet in dropwhile(
            lambda each: each.pts is None or each.pts < wanted or not each.is_keyframe,
            packets(self.container, self.stream),
        ):
            self._keyframe = packet.pts if packet.is_keyframe else self._keyframe
            yield packet


def video_tracks(container: InputContainer) -> list[av.VideoStream]:
    """Cover art is none."""
    return [
        each
        for each in container.streams.video
        if Disposition.attached_pic not in each.disposition and each.codec_context is not None
    ]


def raw_format(location: str, size: Size | None) -> dict[str, str]:
    """FFmpeg's options for headerless 4:2:0 frames. Their rate, and their size unless given, come from the name."""
    address = public(location)
    name = with_slashes(address).rpartition("/")[2].lower()
    written = re.search(r"(\d{2,5})x(\d{2,5})(?:[_-](\d{1,3}(?:\.\d+)?)(?:fps|hz)?(?=[_.-]))?", name)
    named = next((_RAW_SIZES[word] for word in re.split(r"[^a-z0-9]", name) if word in _RAW_SIZES), None)
    size = size or (Size(int(written[2]), int(written[1])) if written else named)
    if size is None:
        raise InputError(
            f"{address}: a raw file does not say how large its frames are. "
            "Put the size in its name, as in clip_352x288.yuv, or give --size"
        )
    checked_size(*size, address)
    rate = {"framerate": written[3]} if written and written[3] else {}
    return {"video_size": f"{size.width}x{size.height}", "pixel_format": "yuv420p", **rate}


def packets(container: InputContainer, *streams: av.stream.Stream) -> Iterator[av.Packet]:
    """The packets that hold data, carrying on past those that cannot be parsed."""
    errors = 0
    while errors < _ERRORS_IN_A_ROW:
        try:
            for packet in container.demux(*streams):
                if packet.size:
                    errors = 0
                    yield packet
            return
        except av.InvalidDataError:
            errors += 1
        except av.BlockingIOError:  # MPEG-TS is looking for its next packet, or a webcam has none yet
            time.sleep(_RETRY_PAUSE)
        except (av.EOFError, IndexError):  # PyAV raises IndexError at the end if damage made up a stream
            return


def pictures(stream: av.VideoStream, source: Iterable[av.Packet]) -> Iterator[tuple[av.VideoFrame, bool]]:
    """Decoded pictures, each with whether damage since the last keyframe may have touched it."""
    decoder = stream.codec_context
    spoiled = False
    for packet in chain(source, [None]):
        try:
            decoded = decoder.decode(packet)
        except av.FFmpegError as error:
            if isinstance(error, MemoryError):
                raise
            spoiled = True
            continue
        for picture in decoded:
            if packet is None and stream.time_base:  # without it, PyAV 18.1.0 gives NaN for the time
                picture.time_base = stream.time_base
            spoiled = picture.is_corrupt or (spoiled and not picture.key_frame)
            yield picture, spoiled
