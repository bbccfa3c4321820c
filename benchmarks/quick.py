"""How well `events --quick` agrees with a full search. The first run takes some minutes more, to encode the videos.

    python benchmarks/quick.py DATA WORK [--only real|drawn]

Agreement is the time that both searches' events cover, over the time that either does. Each real video is encoded
twice, at slightly different qualities, to show how well a full search agrees with itself.
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from inputs import once

import saliflow
from saliflow.core.video import FrameSpec, Size
from saliflow.stores.sources.discover import single_source

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import footage
import troubles

FIXED_CAMERAS = [
    *("cdnet/baseline/*/input", "cdnet/dynamicBackground/*/input", "cdnet/cameraJitter/*/input"),
    *("clips/cctv_cars.mp4", "clips/cameratrap_chimp.mp4", "field/other/one-by-one.mp4"),
    *("field/animal/*", "field/blank/*"),
]
PASSING = ["lights_switch", "infrared", "exposure_steps", "cloud_shadow"]
LASTING = ["nothing", "rain", "snow", "sensor_noise", "keyframe_pulsing", "wind_shake", "clock", "bush"]
WALKS, SECONDS, FPS = [(41.3, 45.3), (96.5, 98.7)], 120, 15


def search(video, **options):
    with tempfile.TemporaryDirectory() as out:
        found = saliflow.events(video, out, progress=False, workers=1, **options)
    row = found.video_rows[0]
    return found.events, row["unseen_s"] / row["duration_s"]


def agreement(one, other):
    times = np.arange(0, 600, 0.02)[:, None]
    first, second = (
        ((each.start_s.to_numpy(float) <= times) & (times < each.end_s.to_numpy(float))).any(axis=1)
        for each in (one, other)
    )
    return (first & second).sum() / (first | second).sum() if (first | second).any() else 1.0


def real(work, path):
    name = path.parent.name if path.name == "input" else path.stem

    def write(to, crf):
        video = single_source(str(path)).open()
        size, fps = Size(*(side // 2 * 2 for side in video.size.within(400))), round(video.fps)
        frames = (each.pixels for each in video.frames(FrameSpec(size, "rgb")))
        footage.encode(to, frames, fps=fps, g=2 * fps, crf=crf, sc_threshold=0)

    videos = [once(work / f"quick/{name}-{crf}.mp4", partial(write, crf=crf)) for crf in (21, 23)]
    full = [search(each)[0] for each in videos]
    quick, skipped = zip(*(search(each, quick=True) for each in videos), strict=True)
    return name, np.mean(skipped), np.mean(list(map(agreement, full, quick))), agreement(*full)


def drawn(options, case):
    trouble, place = case
    draw, settings = troubles.SCENES[trouble]

    def with_walkers(canvas):
        for walk in WALKS:
            canvas.walker(*walk)
        canvas.time = np.clip(canvas.time - 62, 0, 8) if trouble in PASSING else canvas.time
        draw(canvas)

    def write(to):
        hall = footage.decode(options.data / "sfu/video/hall.mp4", 1)[0]
        backdrop = cv2.resize(hall, (320, 240)) if place == "hall" else troubles.generated_backdrop()
        scene = troubles.Scene(with_walkers, backdrop, FPS, SECONDS, [], settings["noise"], 0)
        frames = (rgb for rgb, _ in scene)
        footage.encode(to, frames, fps=FPS, g=2 * FPS, crf=settings["crf"], sc_threshold=0)

    video = once(options.work / f"quick/{trouble}-{place}.mp4", write)
    (full, _), (quick, skipped) = search(video), search(video, quick=True)
    return f"{trouble}-{place}", skipped, agreement(full, quick), len(full), len(quick)


def table(heading, measure, cases):
    print(f"{'':28}{heading}")
    with ProcessPoolExecutor() as processes:
        rows = list(processes.map(measure, cases))
    for name, *figures in [*rows, (f"mean of {len(rows)}", *np.mean([row[1:] for row in rows], axis=0))]:
        print(f"{name:28}", *(f"{each:9.3f}" for each in figures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", choices=["real", "drawn"])
    given = parser.parse_args()
    if given.only != "drawn":
        paths = [path for pattern in FIXED_CAMERAS for path in sorted(given.data.glob(pattern))]
        table("   skipped agreement   full with itself", partial(real, given.work), paths)
    if given.only != "real":
        cases = product(PASSING + LASTING, ("hall", "yard"))
        table("   skipped agreement   events: full, quick", partial(drawn, given), cases)
