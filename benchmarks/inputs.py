"""Generated inputs for the benchmarks, made once and kept in a work folder."""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from saliflow.pipeline.scene import FPS, street

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import footage
import troubles

SALIFLOW = [sys.executable, "-m", "saliflow"]
LOOP = 250
CAMERA = {"b": "4M", "maxrate": "4M", "bufsize": "4M", "crf": -1, "nal-hrd": "cbr"}
CAMERA |= {"g": 2 * FPS, "bf": 0, "sc_threshold": 0}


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
    draft = path.with_suffix(".draft.mp4")
    if frames <= LOOP:
        footage.encode(draft, (picture for picture, _ in pictures(width, height, frames)), crf=21, g=125)
    else:
        footage.concatenate(draft, [video(work, width, height, LOOP)] * (frames // LOOP))
    return draft.rename(path)


def once(path, write):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write(draft := path.with_name(f".{path.name}"))
        draft.replace(path)
    return path


def noisy_1080p(small_frames):
    """Enlarged, with sensor noise."""
    rng = np.random.default_rng(0)
    grain = rng.normal(0, 2, (1200, 1920, 1)).repeat(3, axis=2).round().astype(np.int8)
    for small in small_frames:
        yield cv2.add(cv2.resize(small, (1920, 1080)), grain[rng.integers(120) :][:1080], dtype=cv2.CV_8U)


def busy_1080p(work, clip):
    """Two minutes: half a minute of real CCTV at up to 4 Mbit/s, with B-frames, four times over."""

    def write(path):
        small = footage.decode(clip)
        frames = noisy_1080p(small[at * len(small) // 750] for at in range(750))
        footage.encode(path, frames, crf=20, g=50, maxrate="4M", bufsize="8M")

    half = once(work / "parts/busy.mp4", write)
    return once(work / "busy.mp4", lambda path: footage.concatenate(path, [half] * 4))


def traffic_1080p(work, images, b_frames):
    """Two minutes: half a minute of these images, at a constant bit rate, four times over."""
    small = (cv2.imread(str(each), cv2.IMREAD_COLOR_RGB) for each in sorted(images.iterdir())[700:1450])
    write = partial(footage.encode, frames=noisy_1080p(small), **CAMERA | {"bf": b_frames})
    half = once(work / f"parts/traffic-{b_frames}.mp4", write)
    return once(work / f"traffic-{b_frames}.mp4", lambda path: footage.concatenate(path, [half] * 4))


def walkers_1080p(path, clip, places, count):
    """A frame of `clip` with a clock, in `count` parts of 10 s at a constant bit rate, and when a walker is in view.

    The parts at the three `places` have one each, for 6, 4 and 2 s.
    """
    backdrop = cv2.resize(footage.decode(clip, 1)[0], (640, 360))

    def part(name, seconds, walk=(0, 0), **look):
        def frames():
            for index in range(seconds * FPS):
                canvas = troubles.Canvas(backdrop, index / FPS, index)
                canvas.walker(*walk, **look)
                picture = cv2.convertScaleAbs(canvas.image)
                yield cv2.putText(picture, f"2026-03-14 09:30:0{index // FPS}", (12, 20), 0, 0.5, (255,) * 3)

        write = partial(footage.encode, frames=noisy_1080p(frames()), **CAMERA)
        return once(path.parent / f"parts/{name}.mp4", write)

    parts, walks = [part("idle", 10)] * count, []
    for at, (start, end, tall) in zip(
        places, ((2.7, 8.7, 0.3), (3.1, 7.1, 0.15), (4.5, 6.5, 0.2)), strict=True
    ):
        parts[at] = part(f"walk-{end - start:.0f}s", 10, (start, end), tall=tall)
        walks.append((10 * at + start, 10 * at + end))
    return once(path, lambda draft: footage.concatenate(draft, parts)), walks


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


def rgb_frames(path):
    with av.open(path) as file:
        file.streams.video[0].thread_type = "AUTO"
        yield from (each.to_ndarray(format="rgb24") for each in file.decode(video=0))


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
