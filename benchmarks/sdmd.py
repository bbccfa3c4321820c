"""`sdmd` beside MOG2 and beside decoding alone, its memory, and the command's start-up.

python benchmarks/sdmd.py WORK [--clip VIDEO]
"""

import argparse
import tempfile
import time
from pathlib import Path

import av
import inputs
import numpy as np
from timing import cpu_ratio, mog2

import saliflow


def run(video):
    with tempfile.TemporaryDirectory() as out:
        return inputs.command("run", video, "-o", out, "-m", "sdmd")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="keeps the generated videos")
    parser.add_argument("--clip", type=Path, help="real footage to time in memory, in place of generated")
    options = parser.parse_args()

    with av.open(options.clip or inputs.video(options.work, 320, 240, 1000)) as file:
        frames = np.array(
            [each.to_ndarray(width=320, height=240, format="rgb24") for each in file.decode(video=0)]
        )
    ours = lambda: saliflow.saliency(frames, method="sdmd").values  # noqa: E731
    cpu_ratio("320x240 in memory, against MOG2", ours, lambda: mog2(frames), frames=len(frames), target=0.2)

    print(f"--help: {min(inputs.command('--help').wall for _ in range(5)):.2f} s (target 0.3)")
    for width, height in ((640, 360), (1920, 1080)):
        seconds = min(run(inputs.video(options.work, width, height, 250)).wall for _ in range(3))
        print(f"ten seconds of {width}x{height}: {seconds:.2f} s (target 3)")

    short, long = (inputs.video(options.work, 1920, 1080, frames) for frames in (750, 7500))
    started = time.perf_counter()
    inputs.decode(long)
    floor = time.perf_counter() - started
    half_minute, five_minutes = run(short), run(long)
    print(
        f"five minutes of 1080p: {five_minutes.wall:.1f} s against {floor:.1f} s to decode, "
        f"ratio {five_minutes.wall / floor:.2f} (target 1.3)\n"
        f"peak memory: {half_minute.megabytes:.0f} MB for 30 s, {five_minutes.megabytes:.0f} MB for 300 s"
    )


if __name__ == "__main__":
    main()
