"""Decoding in pieces gives the frames that one decoder does, for no more work."""

from collections import Counter
from concurrent.futures import Future

import numpy as np
import pytest
from footage import encode, scene

from saliflow.core.video import FrameSpec, Size
from saliflow.stores.sources import encoded, pieces
from saliflow.stores.sources.source import Source
from saliflow.stores.sources.video import ThreadedDamageError

FRAMES, _ = scene(300)
KINDS = [
    ("b-frames.mp4", {}),
    ("plain.mkv", {"bf": 0}),
    ("a.ts", {}),
    ("open.mp4", {"x264-params": "open-gop=1"}),
    ("refresh.mp4", {"x264-params": "intra-refresh=1"}),
    ("hevc.mp4", {"codec": "libx265", "x265-params": "keyint=25:log-level=0:pools=none"}),
]


@pytest.fixture
def packets_decoded(monkeypatch):
    counts, real = Counter(), encoded.pictures

    def counted(stream, source):
        for packet in source:
            counts[stream.thread_count] += 1
            yield packet

    monkeypatch.setattr(encoded, "pictures", lambda stream, source: real(stream, counted(stream, source)))
    return counts


def facts(frames):
    return [(each.index, each.time, each.damaged, each.repeated, each.pixels.tobytes()) for each in frames]


@pytest.mark.parametrize("every", [1, 2, 3])
@pytest.mark.parametrize(("name", "options"), KINDS)
def test_pieces_give_the_frames_of_one_decoder(tmp_path, name, options, every, packets_decoded):
    video = Source(str(encode(tmp_path / name, FRAMES, **options)), "a").open()
    spec = FrameSpec(Size(48, 64), "ycc", every)
    with pieces.piecewise_reader(video, spec, 3) as read:
        for part in (video.part(61, 290), video):
            expected = facts(part.frames(spec))
            packets_decoded.clear()
            assert facts(read(part)) == expected
    # Where keyframes are no whole pictures, a few pieces are tried in vain.
    assert packets_decoded.total() < (700 if name == "refresh.mp4" else 330)
    assert packets_decoded[1] >= (50 if name == "refresh.mp4" else 290)


def test_pieces_that_would_fill_the_memory_are_left_to_one_decoder(tmp_path, monkeypatch, packets_decoded):
    monkeypatch.setattr(pieces, "_BYTES_AHEAD", 80 * FRAMES[0].nbytes)
    video = Source(str(encode(tmp_path / "a.mp4", FRAMES)), "a").open()
    packets_decoded.clear()
    with pieces.piecewise_reader(video, FrameSpec(video.size, "rgb"), 3) as read:
        assert len(list(read(video))) == 300
    assert packets_decoded == {3: 300}


def test_a_damaged_piece_is_left_to_a_single_thread(tmp_path):
    data = bytearray((path := encode(tmp_path / "a.mp4", FRAMES)).read_bytes())
    data[len(data) // 2 : len(data) // 2 + 600] = np.random.default_rng(0).bytes(600)
    path.write_bytes(data)
    video = Source(str(path), "a").open()
    spec, frames = FrameSpec(video.size, "rgb"), []
    with pieces.piecewise_reader(video, spec, 2) as read, pytest.raises(ThreadedDamageError):
        frames.extend(read(video))
    assert len(frames) >= 100
    assert facts(frames) == facts(video.frames(spec))[: len(frames)]


def test_a_piece_that_does_not_come_is_not_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "_PATIENCE_SECONDS", 0.01)
    video = Source(str(encode(tmp_path / "a.mp4", FRAMES)), "a").open()
    spec, futures = FrameSpec(video.size, "gray"), []

    def submit(piece, spec):
        futures.append(future := Future())
        if len(futures) != 3:
            future.set_result(piece.intact_frames(spec))
        return future

    with pieces.piecewise_reader(video, spec, 1, pieces.Decoders(submit, 2)) as read:
        assert facts(read(video)) == facts(video.frames(spec))
    assert futures[2].cancelled()
