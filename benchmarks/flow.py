"""`flow`, `surround` and `gaze`: CPU time against Farneback flow, and what each part adds to the scores.

python benchmarks/flow.py speed DAVIS_FOLDER
python benchmarks/flow.py long-speed DAVIS_FOLDER
python benchmarks/flow.py flow-parts DAVIS_FOLDER
python benchmarks/flow.py short-clips UCSD_FOLDER
python benchmarks/flow.py gaze-parts SFU_FOLDER
"""

import sys
from collections import defaultdict, deque
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from threadpoolctl import threadpool_limits
from timing import best_times, cpu_ratio, farneback
from upath import UPath

import saliflow
from saliflow.core.evaluation.protocols import PROTOCOLS
from saliflow.core.pixels import conform, enlarge_into
from saliflow.core.video import Frame, FrameSpec, Size, VideoInfo
from saliflow.pipeline.baselines.center import Center
from saliflow.pipeline.methods import gaze
from saliflow.pipeline.methods.auto import Auto
from saliflow.pipeline.methods.flow import Flow, colours, cues, stages
from saliflow.pipeline.metrics.frames import score_gaze, score_mask
from saliflow.pipeline.metrics.videos import summarise
from saliflow.stores.datasets import sfu

WHOLE = nullcontext()
FLOW_VARIANTS = {
    "default": (Flow(), WHOLE),
    "causal": (Flow(causal=True), WHOLE),
    "without enclosure": (Flow(), patch.object(cues, "enclosure", lambda image: 1)),
    "without trust": (Flow(), patch.object(cues, "trust", lambda *_: 1)),
    "without nearness": (Flow(), patch.object(cues, "nearness", lambda *_, **__: 1)),
    "without the next frame's match": (
        Flow(),
        patch.object(cues, "error_both_ways", lambda error, *_: error),
    ),
    "without barrier distance on speed": (
        Flow(),
        patch.object(
            cues, "own_speed", lambda motion: cv2.magnitude(*cv2.split(motion.flow - motion.camera))
        ),
    ),
    "without tracks": (Flow(track_memory=1e-3), WHOLE),
    "without colours": (
        Flow(),
        patch.object(colours, "object_share", lambda counts: np.ones_like(counts[0])),
    ),
    "without the last blur": (Flow(), patch.object(stages, "EdgeAwareBlur", lambda *_, **__: lambda x: x)),
}
GAZE_VARIANTS = {
    "default": (gaze.Gaze(), WHOLE),
    **{f"without {cue}": (gaze.Gaze(), patch.dict(gaze.EXPONENTS, {cue: 0})) for cue in gaze.EXPONENTS},
    "without lead": (gaze.Gaze(), patch.object(gaze, "LEAD", 0)),
    "without settling": (gaze.Gaze(), patch.object(gaze, "SETTLING", 1e-9)),
    "without centre prior": (gaze.Gaze(spread=10), WHOLE),
    "center": (Center(), WHOLE),
}


def each_full_map(method, images, fps):
    """From RGB frames in memory to maps of their size."""
    info = VideoInfo(Size(*images[0].shape[:2]), fps)
    spec = method.spec(info)
    frames = (Frame(index, index / fps, conform(image, spec)) for index, image in enumerate(images))
    return (enlarge_into(np.zeros(info.size, np.uint8), row["saliency"]) for row in method.maps(frames, info))


def full_maps(method, images, fps):
    return list(each_full_map(method, images, fps))


def images_in(folder, flag=cv2.IMREAD_COLOR_RGB):
    return [cv2.imread(str(path), flag) for path in sorted(folder.iterdir())]


def speed(davis):
    shots = [images_in(folder) for folder in sorted((davis / "JPEGImages/480p").iterdir())[::10]]
    half = FrameSpec(Size(*shots[0][0].shape[:2]).scaled(0.5), "gray")
    grey = [[conform(image, half) for image in shot] for shot in shots]
    for label, method, target in (
        ("flow", Flow(), 1),
        ("flow, causal", Flow(causal=True), 1),
        ("gaze", gaze.Gaze(), None),
    ):
        cpu_ratio(
            f"{label} at 480p against Farneback at half size",
            lambda method=method: [full_maps(method, shot, 24) for shot in shots],
            lambda: [farneback(shot) for shot in grey],
            frames=sum(map(len, shots)),
            target=target,
            rounds=2,
        )


def long_speed(davis):
    """One shot played forwards and backwards, since `auto` compares its models only at the start."""
    shot = images_in(davis / "JPEGImages/480p/hockey")
    video = np.array((shot + shot[::-1]) * 6)
    half = FrameSpec(Size(*shot[0].shape[:2]).scaled(0.5), "gray")
    grey = [conform(image, half) for image in video]
    runs = {
        "auto": lambda: deque(each_full_map(Auto(), video, 24), maxlen=0),  # Farneback keeps nothing either
        "saliflow.saliency": lambda: saliflow.saliency(video, fps=24, progress=False).values,
        "Farneback": lambda: farneback(grey),
    }
    with threadpool_limits(1):
        seconds = best_times(runs, rounds=2)
    for name, own in seconds.items():
        print(f"{name}: {1000 * own / len(video):.2f} ms a frame, {seconds['Farneback'] / own:.2f}x")


def short_clips(ucsd):
    auto = Auto()
    print("F and CPU ms a frame: auto, background, flow, surround")
    table = []
    for folder in sorted(ucsd.iterdir()):
        images = images_in(folder / "input")
        truth = np.array(images_in(folder / "groundtruth", cv2.IMREAD_GRAYSCALE)) > 0
        runs = {
            method.name: partial(full_maps, method, images, 25)
            for method in (auto, auto.background, auto.flow, auto.surround)
        }
        found = [np.array(run()) >= 128 for run in runs.values()]
        scores = [2 * (each & truth).sum() / (each.sum() + truth.sum()) for each in found]
        table.append([*scores, *(1000 * each / len(images) for each in best_times(runs, rounds=1).values())])
        print(f"{folder.name:10}", *(f"{value:6.2f}" for value in table[-1]))
    print(f"{'mean':10}", *(f"{value:6.3f}" for value in np.mean(table, axis=0)))


def summary(rows, protocol):
    return summarise([{name: np.array([row[name] for row in rows]) for name in rows[0]}], protocol)


def flow_parts(davis):
    protocol = PROTOCOLS["davis"].changed(metrics=("max_f",))
    curves = defaultdict(list)
    for folder in sorted((davis / "JPEGImages/480p").iterdir()):
        images = images_in(folder)
        masks = images_in(davis / "Annotations/480p" / folder.name, cv2.IMREAD_GRAYSCALE)
        for label, (method, change) in FLOW_VARIANTS.items():
            with change:
                pairs = list(zip(full_maps(method, images, 24), masks, strict=True))[1:-1]
            curves[label].append(
                summary([score_mask(*pair, protocol) for pair in pairs], protocol).curves["f"]
            )
    print("max-F: all sequences; the 1st, 3rd, ... by name; the 2nd, 4th, ...")
    for label, each in curves.items():
        print(
            f"{label:36}", *(f"{np.mean(part, axis=0).max():.3f}" for part in (each, each[::2], each[1::2]))
        )


def gaze_parts(folder):
    protocol = PROTOCOLS["sfu"].changed(metrics=("nss", "auc_shuffled"))
    videos = sfu.find(UPath(folder)).videos
    looks = {video.name: first_viewing(video.labels["gaze"].samples()) for video in videos}
    scores = defaultdict(list)
    for video in videos:
        source = video.source().open()
        images = [frame.pixels for frame in source.frames(FrameSpec(source.size, "rgb"))]
        own = looks[video.name]
        elsewhere = np.vstack([points[:, 1:] for name, points in looks.items() if name != video.name])
        # Every variant starts from the same objects, which take most of the time.
        views = stages.measure_motion(source.frames(gaze.Gaze().spec(source.info)))
        objects = list(gaze.Gaze()._flow().objects(views))
        for label, (method, change) in GAZE_VARIANTS.items():
            with change, patch.object(Flow, "objects", return_value=objects):
                maps = full_maps(method, images, source.info.fps)
            rows = [
                score_gaze(saliency, own[own[:, 0] == index, 1:], elsewhere, protocol)
                for index, saliency in enumerate(maps)
            ]
            scores[label].append(list(summary(rows, protocol).scores.values()))
    print("NSS, shuffled AUC")
    for label, each in scores.items():
        print(f"{label:24}", *(f"{score:.3f}" for score in np.mean(each, axis=0)))


def first_viewing(samples):
    """(frame, y, x) of the samples that lie on the screen."""
    points = samples[samples[:, 3] == 1, :3].round().astype(int)
    return points[((points[:, 1:] >= 0) & (points[:, 1:] < sfu.CIF)).all(axis=1)]


if __name__ == "__main__":
    cv2.setNumThreads(1)
    {
        "speed": speed,
        "long-speed": long_speed,
        "short-clips": short_clips,
        "flow-parts": flow_parts,
        "gaze-parts": gaze_parts,
    }[sys.argv[1]](Path(sys.argv[2]))
