"""Each feature through each interface, on a short clip and on half a minute of 1080p. It takes about eight minutes.

    python benchmarks/interfaces.py DATA WORK [--only small|large] [--feature WORD]

Figures are elapsed seconds, at the better of two runs. The cluster has a worker for each core, and is started before
the clock. Only the command line pays for starting Python.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import inputs
from dask.system import CPU_COUNT
from inputs import footage

import saliflow
from saliflow.cluster.connect import local_client

CORNERS = "0,0 300,0 300,200 0,200"
SEARCHES = {
    "events": ({}, []),
    "events, quick": ({"quick": True}, ["--quick"]),
    "events, zone": ({"zones": {"gate": CORNERS}}, ["--zone", f"gate={CORNERS}"]),
    "events, clips": ({"clips": True}, ["--clips"]),
    "events, boxes": ({"boxes": True}, ["--boxes"]),
}


def seconds(call, prepare=lambda out: None):
    def once():
        with tempfile.TemporaryDirectory() as out:
            prepare(out)
            started = time.perf_counter()
            call(out)
            return time.perf_counter() - started

    return min(once(), once())


def features(video, client):
    """Name, what must be done beforehand, and a call for each of Python, the command line and the cluster."""

    def three(name, options, words):
        call = partial(getattr(saliflow, name), video, progress=False, **options)
        command = partial(inputs.command, name, video, "-q", *words, "-o")
        return call, command, partial(call, client=client)

    def lazy(build):
        return (lambda out: build(out).compute()), None, (lambda out: client.compute(build(out)).result())

    def stream(_):
        live = saliflow.stream()
        for frame in inputs.rgb_frames(video):
            live.push(frame)

    def hand_over(name):
        return (
            None,
            lambda out: inputs.command("handover", out, "--decision", "any", "-o", f"{out}/{name}"),
            None,
        )

    searched, ran = three("events", {}, [])[0], three("run", {}, [])[0]
    yield "plain decoding", None, (lambda _: inputs.decode(video), None, None)
    for name, (options, words) in SEARCHES.items():
        yield name, None, three("events", options, words)
    yield "events, other rules", searched, three("events", {"sensitivity": 0.7}, ["--sensitivity", 0.7])
    yield "events, as a graph", None, lazy(partial(saliflow.events, video, compute=False, progress=False))
    yield "handover, folder", searched, hand_over("given")
    yield "handover, one video", searched, hand_over("given.mp4")
    yield "run", None, three("run", {}, [])
    yield "mean of open_video", None, lazy(lambda _: saliflow.open_video(video).data.mean())
    yield "mean of lazy saliency", None, lazy(lambda _: saliflow.saliency(video, compute=False).data.mean())
    yield (
        "mean of Results.maps",
        ran,
        lazy(lambda out: saliflow.open_results(out).maps(video.stem).data.mean()),
    )
    yield "stream, with decoding", None, (stream, None, None)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", choices=["small", "large"])
    parser.add_argument("--feature", default="", help="only those with this in their names")
    options = parser.parse_args()
    small = options.data / "tracks/pets09.mp4"
    videos = {
        "small": inputs.once(
            options.work / "small.mp4", partial(footage.encode, frames=_halved(small), fps=7)
        ),
        "large": inputs.once(options.work / "large.mp4", partial(_large, small)),
    }
    print("| Input | Feature | Python | Command | Cluster |\n|---|---|--:|--:|--:|")
    with local_client(CPU_COUNT) as client:
        for size in [options.only] if options.only else videos:
            for name, prepare, calls in features(videos[size], client):
                if options.feature in name:
                    times = (
                        f"{seconds(each, *filter(None, [prepare])):.2f}" if each else "" for each in calls
                    )
                    print(f"| {size} | {name} | {' | '.join(times)} |", flush=True)


def _halved(clip):
    for frame in footage.decode(clip, 100):
        yield frame[::2, ::2].copy()


def _large(clip, path):
    frames = footage.decode(clip, 250)
    footage.encode(path, inputs.noisy_1080p(frame for frame in frames for _ in range(3)), g=50, crf=26)


if __name__ == "__main__":
    main()
