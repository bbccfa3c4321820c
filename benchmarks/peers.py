"""`saliflow events` beside DVR-Scan, on its defaults and tuned, and beside plain decoding. It takes seven minutes.

    python benchmarks/peers.py DATA WORK --dvr-scan PATH [--only idle|busy|traffic|no-b|walkers]

DATA holds `clips` and `cdnet`. WORK keeps the videos that are encoded from them. Each tool runs as a whole command,
on all cores, and writes no clips. Those that take under 20 s count at the better of two runs.
"""

import argparse
import resource
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from typing import NamedTuple

import inputs
from events import ours, theirs

QUICK, DEFAULT, DECODING = "`saliflow events --quick`", "`saliflow events`", "Plain decoding, with PyAV"
TUNED, PLAIN = "DVR-Scan `-df 4 -fs 1`", "DVR-Scan"
_REPEATED_BELOW_SECONDS = 20
_DECODE = """
import av, sys
stream = (file := av.open(sys.argv[1])).streams.video[0]
stream.thread_type = "AUTO"
for _ in file.decode(stream): pass
"""


class Run(NamedTuple):
    wall: float
    cpu: float
    events: list | None


def timed(call):
    started, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    events = call()
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return Run(time.perf_counter() - started, cpu, events)


def outcome(events, truth):
    if events is None:
        return ""
    if truth is None:
        return f"{len(events)} events, {sum(end - start for start, end in events):.0f} s"
    found = sum(any(start <= (first + last) / 2 < end for start, end in events) for first, last in truth)
    false = sum(not any(start < last and first < end for first, last in truth) for start, end in events)
    return f"{found} of {len(truth)}, {false} false"


def compare(label, video, truth, names, options):
    """Prints a row for each tool, and returns their runs."""
    tools = {
        QUICK: lambda: ours([video], options.work, "--quick")[video.stem],
        DEFAULT: lambda: ours([video], options.work)[video.stem],
        TUNED: lambda: theirs(options.dvr_scan, video, "-df", "4", "-fs", "1"),
        PLAIN: lambda: theirs(options.dvr_scan, video),
        DECODING: lambda: subprocess.check_call([sys.executable, "-c", _DECODE, video]) or None,
    }
    runs = {name: timed(tools[name]) for name in names}
    for name in (name for name in names if runs[name].wall < _REPEATED_BELOW_SECONDS and label != "walkers"):
        runs[name] = min(runs[name], timed(tools[name]))
    for name, (wall, cpu, events) in runs.items():
        print(f"| {label} | {name} | {wall:.1f} | {cpu:.1f} | {outcome(events, truth)} |", flush=True)
    return runs


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--dvr-scan", default="dvr-scan", help="the program, from an environment of its own")
    parser.add_argument("--only", choices=["idle", "busy", "traffic", "no-b", "walkers"], action="append")
    options = parser.parse_args()
    clip = options.data / "clips/cctv_cars.mp4"
    highway = options.data / "cdnet/baseline/highway/input"
    cases = {
        "idle": (*inputs.walkers_1080p(options.work / "idle.mp4", clip, (7, 29, 46), 60), [QUICK, TUNED]),
        "busy": (inputs.busy_1080p(options.work, clip), None, [QUICK, DEFAULT, TUNED, PLAIN, DECODING]),
        "traffic": (inputs.traffic_1080p(options.work, highway, 3), None, [QUICK, DEFAULT, TUNED, DECODING]),
        "no-b": (inputs.traffic_1080p(options.work, highway, 0), None, [QUICK, DEFAULT, TUNED, DECODING]),
        "walkers": (
            *inputs.walkers_1080p(options.work / "walkers.mp4", clip, (0, 1, 2), 3),
            [QUICK, DEFAULT, TUNED, PLAIN, DECODING],
        ),
    }
    ours([cases["walkers"][0]], options.work, "--quick")  # kernels are compiled once after installing
    print("| Video | Tool | Elapsed, s | CPU, s | Found |\n|---|---|--:|--:|---|")
    runs = {label: compare(label, *cases[label], options) for label in options.only or cases}
    print()
    pairs = [(QUICK, TUNED), (QUICK, DEFAULT), *((DEFAULT, other) for other in (TUNED, PLAIN, DECODING))]
    for label, (name, other) in product(runs, pairs):
        if runs[label].keys() >= {name, other}:
            wall, cpu = (runs[label][other][at] / runs[label][name][at] for at in (0, 1))
            print(f"{label}: {name} has {wall:.2f} times the speed of {other} ({cpu:.2f} by CPU time)")


if __name__ == "__main__":
    main()
