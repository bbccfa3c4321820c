"""One pass over a file's packets, without decoding: which frames it has, and what it has lost."""

from array import array
from dataclasses import dataclass

import av
import numpy as np
from av.container import InputContainer

from saliflow.core.video import DEFAULT_FPS, Ints
from saliflow.stores.sources.container import packets

# Where one packet is one picture, and a timestamp names the same picture however it is reached.
_EXACT_FORMATS = {"mov", "matroska", "mpegts", "flv", "rawvideo", "yuv4mpegpipe"}
_EXACT_CODECS = {
    "h264",
    "hevc",
    "vp9",
    "av1",
    "mpeg2video",
    "mpeg4",
    "mjpeg",
    "ffv1",
    "prores",
    "rawvideo",
    "png",
}
_EMPTY_MPEG4_BYTES = 8
_MATROSKA_OVERHEAD = 512


@dataclass(frozen=True)
class PacketIndex:
    """Timestamps are in the stream's time base."""

    count: int
    stamps: Ints
    """Of the frames to be shown, sorted."""
    keyframes: Ints
    """Rows of presentation and decoding timestamp."""
    after_loss: Ints
    """Timestamps of packets that were damaged, or that follow data which had to be skipped."""
    exact: bool
    fps: float
    losses: tuple[str, ...]


def scan(container: InputContainer, stream: av.VideoStream) -> PacketIndex:
    kind = container.format.name.partition(",")[0]
    unit = float(stream.time_base or 1)
    stamps, keyframes, corrupt, resumed = array("q"), array("q"), array("q"), array("q")
    count = untimed = offset = 0
    smallest, others_end, last = 2**31, 0.0, None
    # Matroska's reader skips damage in silence; only bytes that belong to no packet give it away.
    whole_file = kind in ("matroska", "flv")
    for packet in packets(container, *([] if whole_file else [stream])):
        pts, size = packet.pts, packet.size
        if whole_file:
            skipped = offset and (packet.pos or 0) - offset > _MATROSKA_OVERHEAD
            offset = max(offset, (packet.pos or 0)) + size
            if skipped:
                resumed.append(len(stamps))
            if packet.stream_index != stream.index:
                others_end = max(others_end, float(((pts or 0) + (packet.duration or 0)) * packet.time_base))
                continue
        count, last, smallest = count + 1, packet, min(smallest, size)
        if pts is None:
            untimed += 1
            continue
        if packet.is_keyframe:
            keyframes.extend((pts, pts if packet.dts is None else packet.dts))
        if packet.is_corrupt:
            corrupt.append(pts)
        if not packet.is_discard:
            stamps.append(pts)

    in_file_order = np.array(stamps, np.int64)
    cut_mid_frame = last is not None and last.is_corrupt and kind != "mpegts"
    ordered = np.sort(in_file_order[:-1] if cut_mid_frame else in_file_order)
    steps = np.diff(ordered)
    fps = _typical_rate(steps, unit) or float(stream.guessed_rate or DEFAULT_FPS)
    step = 1 / fps / unit
    corrupt.extend(
        stamps[at]
        for at in resumed
        if 0 < at < len(stamps) and stamps[at] - max(stamps[max(0, at - 16) : at]) > 1.5 * step
    )
    keys = np.array(keyframes, np.int64).reshape(-1, 2)
    codec = stream.codec_context.codec.canonical_name
    exact = (
        (kind in _EXACT_FORMATS or len(keys) == count)
        and codec in _EXACT_CODECS
        and not (codec == "mpeg4" and smallest <= _EMPTY_MPEG4_BYTES)
        and not untimed
        and bool((steps > 0).all() and (np.diff(keys[:, 0]) > 0).all())
    )

    losses: tuple[str, ...] = ()
    if len(ordered) and last is not None:
        end = (ordered[-1] + max(step, last.duration or 0)) * unit
        promised = _promised_end(container, stream, kind)
        reached = f"ends after {len(ordered)} frames ({end - ordered[0] * unit:.1f} s)"
        if promised - max(end, others_end) > 0.1 + 2 / fps:
            losses = (f"{reached}, but its header promises {promised - ordered[0] * unit:.1f} s",)
        elif cut_mid_frame:
            losses = (f"{reached}, in the middle of a frame",)
    elif (
        kind == "avi"
        and count < stream.frames - 2
        and last is not None
        and (last.dts or 0) < stream.frames - 3
    ):
        losses = (f"ends after {count} frames, but its header promises {stream.frames}",)
    return PacketIndex(count, ordered, keys, np.sort(np.array(corrupt, np.int64)), exact, fps, losses)


def _typical_rate(steps: Ints, unit: float) -> float | None:
    """From the usual interval, averaged because timestamps are often rounded to milliseconds."""
    steps = steps[steps > 0]
    if not len(steps):
        return None
    median = np.sort(steps)[len(steps) // 2]
    return round(float(1 / (steps[np.abs(steps - median) <= 0.25 * median].mean() * unit)), 6)


def _promised_end(container: InputContainer, stream: av.VideoStream, kind: str) -> float:
    """When the header says that the file ends, in seconds; 0 for formats that promise nothing."""
    unit = float(stream.time_base or 0)
    if kind == "mov":
        return ((stream.start_time or 0) + (stream.duration or 0)) * unit
    if kind == "avi":
        return stream.frames * unit
    return (container.duration or 0) / av.time_base if kind in ("matroska", "flv") else 0.0
