"""The CPU time of `hierarchical` against Farneback's flow alone, on 352x288 video.

python benchmarks/hierarchical.py SFU_FOLDER/video/*.mp4

Our time runs from decoded RGB frames to maps at their size. Farneback is handed grey frames.
"""

import argparse
import sys
from itertools import islice

import av
import cv2
from timing import cpu_ratio, farneback

from saliflow.core.pixels import conform, resize
from saliflow.core.video import Frame, Size, VideoInfo
from saliflow.pipeline.methods.hierarchical import Hierarchical

INFO = VideoInfo(Size(288, 352), 30.0)
TARGET = 0.5


def read(path, count):
    with av.open(path) as container:
        frames = islice(container.decode(video=0), count)
        return [resize(frame.to_ndarray(format="rgb24"), INFO.size) for frame in frames]


def run(method, videos):
    spec = method.spec(INFO)
    for video in videos:
        frames = (Frame(index, index / INFO.fps, conform(rgb, spec)) for index, rgb in enumerate(video))
        for row in method.maps(frames, INFO):
            resize(row["saliency"], INFO.size)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--frames", type=int, default=40, help="from the start of each video")
    arguments = parser.parse_args()
    videos = [read(path, arguments.frames) for path in arguments.videos]
    grays = [[cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in video] for video in videos]

    def against_farneback(label, method, target=None):
        return cpu_ratio(
            label,
            lambda: run(method, videos),
            lambda: [farneback(video) for video in grays],
            frames=sum(map(len, videos)),
            target=target,
            rounds=2,
        )

    ratio = against_farneback("hierarchical", Hierarchical(), TARGET)
    against_farneback("hierarchical, causal", Hierarchical(causal=True))
    return int(ratio > TARGET)


if __name__ == "__main__":
    sys.exit(main())
