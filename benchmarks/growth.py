"""How the CPU time and the memory of each command grow with ten times the input.

python benchmarks/growth.py WORK
"""

import argparse
import tempfile
from pathlib import Path

import inputs


def command(*arguments):
    with tempfile.TemporaryDirectory() as out:
        return inputs.command(*arguments, "--threads", "-o", out)


def compare(label, name, small, large):
    one, ten = (command(name, *arguments) for arguments in (small, large))
    print(
        f"| {label} | `{name}` | {ten.cpu / one.cpu:.1f}x | {one.megabytes:.0f} MB | {ten.megabytes:.0f} MB |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="keeps the generated inputs")
    work = parser.parse_args().work
    command("events", inputs.video(work, 320, 240, 250))  # kernels are compiled once after installing
    print("| Ten times the | Command | CPU time | Peak memory before | After |\n|---|---|--:|--:|--:|")
    folders = [[inputs.copies(work, inputs.video(work, 160, 120, 125), count)] for count in (30, 300)]
    for name in ("run", "events"):
        lengths = ([inputs.video(work, 160, 120, frames)] for frames in (16_000, 160_000))  # from two shards
        compare("16,000 frames" + ", and their events" * (name == "events"), name, *lengths)
        compare("30 videos", name, *folders)
    sets = [[inputs.dataset(work, 160, 120, 50, videos)] for videos in (10, 100)]
    compare("10 videos", "evaluate", *sets)
    grids = [work / f"grid-{count}.toml" for count in (2, 20)]
    for grid, count in zip(grids, (2, 20), strict=True):
        grid.write_text(f'[[methods]]\nmethod = "sdmd"\ngrid.wide_sigma = {list(range(5, 5 + count))}')
    compare("2 methods", "evaluate", *([*sets[0], grid] for grid in grids))


if __name__ == "__main__":
    main()
