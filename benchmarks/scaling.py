"""How a cluster scales: two workers against one, 5,000 clips, and a million frames.

    python benchmarks/scaling.py WORK [--only speedup|load]

The scheduler and the workers are started by `saliflow-cluster`, with TLS, before the clock.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import inputs
import psutil

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from services import Services, free_port

SCRIPT = Path(__file__).parents[1] / "cluster/deploy/saliflow-cluster"


@contextmanager
def cluster(workers, warm_up_clips):
    """The words that run saliflow on a new cluster, and the processes of its scheduler and workers."""
    with Services() as services, tempfile.TemporaryDirectory() as keys:
        subprocess.run([SCRIPT, "keys", keys], check=True)
        address = f"tls://127.0.0.1:{free_port()}"
        started = [services.start(SCRIPT, "scheduler", keys, "--host", address)]
        for _ in range(workers):
            started.append(
                services.start(SCRIPT, "workers", keys, address, 1, "--no-nanny", "--host", "127.0.0.1")
            )
        words = [SCRIPT, "client", keys, *inputs.SALIFLOW, "run", "-q", "--scheduler", address]
        for turn in range(2):  # the first may end before every worker has joined
            subprocess.run([*words, warm_up_clips, "-o", f"{keys}/{turn}", "-m", "sdmd"], check=True)
        scheduler, *processes = (psutil.Process(each.pid) for each in started)
        yield words, scheduler, processes


def cpu(process):
    """With that of its ended children, since a command works in one."""
    return sum(process.cpu_times()[:4])


def megabytes(process):
    with suppress(psutil.NoSuchProcess):
        return sum(each.memory_info().rss for each in (process, *process.children())) / 2**20
    return 0


def watched(source, method, words, scheduler, workers):
    """Run the command, and follow the first result, the memory and where the CPU time goes."""
    with tempfile.TemporaryDirectory() as out:
        before = [cpu(each) for each in (scheduler, *workers)]
        started, first, memory = time.perf_counter(), None, []
        client = psutil.Popen([*words, source, "-o", out, "-m", method])
        while client.status() != psutil.STATUS_ZOMBIE:
            if first is None and next(Path(out).glob("*/*.zarr/.shards/*.json"), None):
                first = time.perf_counter() - started
            memory.append([megabytes(each) for each in (client, scheduler)])
            time.sleep(0.2)
        wall, client_cpu = time.perf_counter() - started, cpu(client)
        assert client.wait() == 0
    scheduler_cpu, *worker_cpu = (
        cpu(each) - was for each, was in zip((scheduler, *workers), before, strict=True)
    )
    early, late = (memory[int(share * len(memory))] for share in (0.25, 0.9))
    overhead = (client_cpu + scheduler_cpu) / (client_cpu + scheduler_cpu + sum(worker_cpu))
    return wall, (
        f"{wall:.0f} s, first result after {first:.1f} s, client and scheduler take {overhead:.1%} of the CPU time; "
        f"memory at a quarter and at the end: client {early[0]:.0f} and {late[0]:.0f} MB, "
        f"scheduler {early[1]:.0f} and {late[1]:.0f} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="keeps the generated videos")
    parser.add_argument("--only", choices=["speedup", "load"])
    parser.add_argument("--method", default="sdmd")
    options = parser.parse_args()
    work, method = options.work, options.method
    clip = inputs.video(work, 320, 240, 125)
    warm_up = inputs.copies(work, clip, 8)

    if options.only != "load":
        jobs = {
            "60 videos of a minute": inputs.copies(work, inputs.video(work, 320, 240, 1500), 60),
            "one MP4 of an hour": inputs.video(work, 320, 240, 90_000),
        }
        seconds = {}
        for workers in (1, 2):
            with cluster(workers, warm_up) as running:
                seconds[workers] = {
                    name: watched(source, method, *running)[0] for name, source in jobs.items()
                }
        for name in jobs:
            one, two = seconds[1][name], seconds[2][name]
            print(f"{name}: {one:.1f} s on one worker, {two:.1f} s on two, {one / two:.2f}x (target 1.8)")
    if options.only != "speedup":
        jobs = {
            "5,000 clips": inputs.copies(work, clip, 5000),
            "a million frames": inputs.video(work, 64, 48, 10**6),
        }
        with cluster(2, warm_up) as running:
            for name, source in jobs.items():
                print(f"{name}: {watched(source, method, *running)[1]}")


if __name__ == "__main__":
    main()
