"""The CPU seconds of work that no tool could avoid, done with the bare libraries."""

import sys
import time
from collections import deque
from functools import cache

import av
import cv2
import inputs
import numpy as np
import xarray as xr
import zarr
from numcodecs import Zstd

import saliflow
from saliflow.core.pixels import conform, resize
from saliflow.core.video import Size, VideoInfo
from saliflow.pipeline.metrics.frames import score_mask
from saliflow.pipeline.metrics.protocols import PROTOCOLS
from saliflow.pipeline.registry import make_variant
from saliflow.stores.sources.discover import single_source

ZSTD = Zstd(1)
_SAMPLE_FRAMES = 1500


def python(call):
    started, cpu = time.perf_counter(), time.process_time()
    call()
    return inputs.Usage(time.perf_counter() - started, time.process_time() - cpu, 0)


def drain(items):
    deque(items, maxlen=0)


def spent(items):
    return python(lambda: drain(items)).cpu


def rgb_frames(path):
    with av.open(path) as file:
        file.streams.video[0].thread_count = 1
        yield from (frame.to_ndarray(format="rgb24") for frame in file.decode(video=0))


@cache
def start_up(more="sys"):
    """Python with the libraries loaded, and numba ready to load a kernel."""
    ready = "numba.core.registry.cpu_target.target_context.refresh()"
    code = f"import av, cv2, numba, numba.core.registry, zarr, {more}; {ready}"
    return min(inputs.command("-c", code, program=[sys.executable]).cpu for _ in range(3))


@cache
def reading(source):
    """Decoding a file or a folder of images, or decompressing a store."""
    if source.is_file():
        return python(lambda: inputs.decode(source, threads=1)).cpu
    if source.suffix == ".zarr":
        return spent(ZSTD.decode(each.read_bytes()) for each in source.glob("*/c/**/*") if each.is_file())
    return spent(cv2.imread(str(each), cv2.IMREAD_UNCHANGED) for each in source.iterdir())


@cache
def own_cost(source, name="auto", causal=False):
    """A method on frames that are already at its working size."""
    video, method = single_source(source).open(), make_variant(name, {"causal": causal}).method
    frames = list(video.part(0, _SAMPLE_FRAMES).frames(method.spec(video.info)))
    drain(method.rows(iter(frames[:25]), video.info))
    return spent(method.rows(iter(frames), video.info)) * video.info.frames / len(frames)


def resizing(frames, name):
    """Frames to a method's working size, and maps back to theirs, into one array."""
    info, method = VideoInfo(Size(*frames.shape[1:3]), 25), make_variant(name).method
    spec, small = method.spec(info), np.ones(list(method.variables(info)["saliency"].dims.values()), np.uint8)
    shrinking = spent(conform(frame, spec) for frame in frames)
    return shrinking + python(lambda: np.array([resize(small, info.size) for _ in frames])).cpu


def storing(frame_store):
    return spent(map(ZSTD.encode, zarr.open_array(str(frame_store / "pixels"), mode="r")[:]))


def copying(store):
    """Decompressing the maps into one array."""
    maps = xr.open_zarr(store).saliency.values
    return reading(store) + python(maps.copy).cpu


def enlarging(store):
    result = xr.open_zarr(store)
    size = (result.source_width, result.source_height)
    return reading(store) + spent(cv2.resize(each, size) for each in result.saliency.values)


def transcoding(video, target):
    def transcode():
        with av.open(video) as old, av.open(target, "w") as new:
            source = old.streams.video[0]
            stream = new.add_stream("libx264", 25, options={"preset": "veryfast", "crf": "21"})
            stream.width, stream.height = source.width, source.height
            source.thread_count = stream.thread_count = 1
            for frame in old.decode(source):
                frame.pict_type = 0
                new.mux(stream.encode(frame))
            new.mux(stream.encode(None))

    return python(transcode).cpu


def measuring(video, masks):
    """The plain layout's metrics on maps and masks that are already in memory."""
    maps = saliflow.saliency(video).values
    truths = [cv2.imread(str(each), cv2.IMREAD_GRAYSCALE) for each in sorted(masks.iterdir())]
    return spent(score_mask(*pair, PROTOCOLS["masks"]) for pair in zip(maps, truths, strict=True))
