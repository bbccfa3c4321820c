"""`background` and `auto`: CPU time against MOG2, and what each part adds to the scores.

python benchmarks/background.py speed CDNET_FOLDER
python benchmarks/background.py scores CDNET_FOLDER SBI_FOLDER
python benchmarks/background.py rates CDNET_FOLDER SBI_FOLDER
python benchmarks/background.py parts CDNET_FOLDER SBI_FOLDER
"""

import sys
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
from flow import full_maps
from threadpoolctl import threadpool_limits
from timing import best_times

import saliflow
from saliflow.core.pixels import conform, resize
from saliflow.core.video import Frame, Size, VideoInfo
from saliflow.pipeline.methods.auto import Auto
from saliflow.pipeline.methods.background import Background
from saliflow.pipeline.methods.background.options import Step

FPS, ALL = 25, slice(None)
SMALL_AND_FIXED = ("highway", "office", "pedestrians", "canoe", "traffic")


def by_mog2(images, scale):
    """Its shadows are 127, and so do not count."""
    subtractor, size = cv2.createBackgroundSubtractorMOG2(), Size(*images[0].shape[:2])
    maps = np.empty((len(images), *size), np.uint8)
    for image, full in zip(images, maps, strict=True):
        found = subtractor.apply(resize(image, size.scaled(scale)))
        cv2.resize(found, size[::-1], full)
    return maps


def speed(cdnet):
    print("CPU ms a frame, and F: auto; the same through `saliflow.saliency`; MOG2 at half size; MOG2")
    for folder in (each for each in sorted(cdnet.glob("*/*/")) if each.name in SMALL_AND_FIXED):
        paths, truth = numbered(folder / "input"), truth_in(folder)
        images = np.array([cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in paths.values()])
        runs = {
            "auto": partial(full_maps, Auto(), images, FPS),
            "saliency": lambda images=images: saliflow.saliency(images, fps=FPS, progress=False).values,
            "half": partial(by_mog2, images, 0.5),
            "whole": partial(by_mog2, images, 1),
        }
        with threadpool_limits(1):
            seconds = best_times(runs)
        cells = (
            f"{1000 * seconds[name] / len(images):.2f} ({f_measure(zip(paths, run(), strict=True), truth):.2f})"
            for name, run in runs.items()
        )
        print(f"| {folder.name} | {' | '.join(cells)} | {seconds['half'] / seconds['auto']:.2f} |")


def numbered(folder):
    return {int(path.stem[2:]): path for path in sorted(folder.iterdir())}


def truth_in(folder):
    span = folder / "temporalROI.txt"
    first, last = map(int, span.read_text().split()) if span.exists() else (0, np.inf)
    paths = numbered(folder / "groundtruth")
    return {n: cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for n, path in paths.items() if first <= n <= last}


def f_measure(numbered_maps, truth):
    """As CDnet defines it."""
    hits = misses = 0
    for number, saliency in numbered_maps:
        if (mask := truth.get(number)) is not None:
            found, moving = resize(saliency, Size(*mask.shape)) >= 128, mask == 255
            hits += np.count_nonzero(found & moving)
            misses += np.count_nonzero((moving > found) | (found & (mask <= 50)))
    return 2 * hits / (2 * hits + misses)


def f_measures(folder, variants):
    """On one video, for each variant: a method, and which frames it gets as a slice."""
    inputs, truth = numbered(folder / "input"), truth_in(folder)
    size = Size(*next(iter(truth.values())).shape)
    spec = Auto().spec(VideoInfo(size, FPS))
    pictures = {n: conform(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB), spec) for n, path in inputs.items()}
    for label, (method, chosen) in variants.items():
        numbers, info = list(inputs)[chosen], VideoInfo(size, FPS / (chosen.step or 1))
        frames = (Frame(index, index / info.fps, pictures[n]) for index, n in enumerate(numbers))
        maps = (row["saliency"] for row in method.maps(frames, info))
        yield label, f_measure(zip(numbers, maps, strict=True), truth)


def table(variants, folders):
    scores = defaultdict(list)
    for folder in folders:
        for label, score in f_measures(folder, variants):
            scores[label].append(score)
    print(f"{'':40}", " mean", *(f"{folder.name[:5]:>5}" for folder in folders))
    for label, each in scores.items():
        print(f"{label:40}", *(f"{score:.3f}" for score in (np.mean(each), *each)))


def videos(cdnet, sbi):
    return [*sorted(cdnet.glob("*/*/")), *sorted(sbi.glob("*/"))]


def scores(cdnet, sbi):
    table({"default": (Auto(), ALL), "causal": (Auto(causal=True), ALL)}, videos(cdnet, sbi))


def rates(cdnet, sbi):
    fixed = [folder for folder in sorted(cdnet.glob("*/*/")) if folder.parent.name != "PTZ"]
    for step, folders in ((FPS, videos(cdnet, sbi)), (3 * FPS, fixed)):
        starts = range(0, step, step // 5)
        table({f"one frame in {step}, from frame {n}": (Auto(), np.s_[n::step]) for n in starts}, folders)


def parts(cdnet, sbi):
    without = {f"without {step}": (Background(without=(step,)), ALL) for step in get_args(Step)}
    table({"default": (Background(), ALL), **without}, videos(cdnet, sbi))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    {"speed": speed, "scores": scores, "rates": rates, "parts": parts}[sys.argv[1]](*map(Path, sys.argv[2:]))
