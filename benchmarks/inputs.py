"""Generated inputs for the benchmarks, made once and kept in a work folder."""

import itertools
import subprocess
import sys
import time
from typing import NamedTuple

import av
import cv2
import numpy as np

from saliflow.pipeline.scene import FPS, street

SALIFLOW = [sys.executable, "-m", "saliflow"]
LOOP = 250


def pictures(width, height, frames):
    """RGB frames and masks of the demo's street at any size, with grain that keeps the bit rate realistic."""
    rng = np.random.default_rng(1)
    grain = rng.integers(0, 9, (height + 32, width, 3), np.uint8)
    for picture, mask in street(frames, seed=1):
        noisy = cv2.add(cv2.resize(picture, (width, height)), grain[rng.integers(32) :][:height])
        yield noisy, cv2.resize(mask, (width, height), interpolation=cv2.INTER_NEAREST)


def video(work, width, height, frames):
    """H.264 with a keyframe every 5 s. Past 10 s, the same packets are repeated."""
    path = work / f"{width}x{height}-{frames}.mp4"
    if path.exists():
        return path
    work.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    with av.open(draft, "w", "mp4") as file:
        if frames <= LOOP:
            stream = file.add_stream("libx264", FPS, options={"preset": "veryfast", "crf": "21", "g": "125"})
            stream.width, stream.height = width, height
            for picture, _ in pictures(width, height, frames):
                file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
            file.mux(stream.encode(None))
        else:
            with av.open(video(work, width, height, LOOP)) as loop:
                stream = file.add_stream_from_template(loop.streams.video[0])
                length = loop.streams.video[0].duration
                packets = [packet for packet in loop.demux(video=0) if packet.size]
                for turn, old in itertools.product(range(frames // LOOP), packets):
                    new = av.Packet(bytes(old))
                    new.pts = old.pts + turn * length
                    new.dts = old.dts + turn * length
                    new.duration = old.duration
                    new.stream, new.time_base, new.is_keyframe = stream, old.time_base, old.is_keyframe
                    file.mux(new)
    return draft.rename(path)


def copies(work, path, count):
    """A folder with `count` links to one clip."""
    folder = work / f"{path.stem}-x{count}"
    if not folder.exists():
        folder.mkdir()
        for number in range(count):
            (folder / f"{number}.mp4").hardlink_to(path)
    return folder


def dataset(work, width, height, frames, videos=1):
    """A data set in the plain layout, whose videos are folders of JPEG files."""
    root = work / f"set-{width}x{height}-{frames}-x{videos}"
    if not root.exists():
        for index, (picture, mask) in enumerate(pictures(width, height, frames)):
            files = {"videos": (".jpg", picture[..., ::-1]), "masks": (".png", mask)}
            for kind, (suffix, image) in files.items():
                content = cv2.imencode(suffix, image)[1].tobytes()
                for number in range(videos):
                    (root / kind / f"v{number}").mkdir(parents=True, exist_ok=True)
                    (root / kind / f"v{number}" / f"{index:06d}{suffix}").write_bytes(content)
    return root


def decode(path, threads=0):
    """Only decoding, on all cores unless told otherwise."""
    with av.open(path) as file:
        stream = file.streams.video[0]
        stream.thread_type, stream.thread_count = "AUTO", threads
        return sum(1 for _ in file.decode(stream))


class Usage(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    """The peak of the largest process."""


# A process that this large one started would inherit its peak memory, so a small one stands between them.
_MEASURE = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def command(*arguments, program=SALIFLOW, **options):
    words = [sys.executable, "-S", "-c", _MEASURE, *program, *map(str, arguments)]
    started = time.perf_counter()
    done = subprocess.run(words, capture_output=True, text=True, **options)
    wall = time.perf_counter() - started
    status, cpu, kilobytes = map(float, done.stdout.splitlines()[-1].split())
    if status:
        raise RuntimeError(done.stderr)
    return Usage(wall, cpu, kilobytes / 1024)
