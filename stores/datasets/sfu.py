"""The SFU eye-tracking data: twelve CIF sequences, each seen twice by fifteen viewers."""

import re
from dataclasses import dataclass

import numpy as np
from upath import UPath

from saliflow.core.errors import InputError
from saliflow.core.video import Floats, Size
from saliflow.stores.datasets.delimited import read_table
from saliflow.stores.datasets.folders import contents, videos_in
from saliflow.stores.datasets.gaze import Gaze
from saliflow.stores.datasets.model import Dataset, Video

CIF = Size(288, 352)
SUFFIX = "-screen.csv"


def find(root: UPath) -> Dataset | None:
    folders = {folder.name.lower(): folder for folder in contents(root).folders}
    tables = {file.name.lower(): file for file in contents(folders.get("csv", root)).files}
    gaze = {
        name.removesuffix(SUFFIX): SfuGaze(file, tables.get(name.replace(SUFFIX, "-mask.csv")))
        for name, file in tables.items()
        if name.endswith(SUFFIX)
    }
    if not gaze:
        return None
    places = [folders[name] for name in ("raw", "video", "videos") if name in folders]
    clips = [clip for folder in (*places, root) for clip in videos_in(folder)]
    videos, spare = [], []
    for name, labels in gaze.items():
        fitting = [clip for clip in clips if clip.stem.lower() == name and clip.suffix.lower() == ".yuv"]
        fitting += [clip for clip in clips if first_letters(clip.stem) == first_letters(name)]
        if fitting:
            videos.append(Video(name, "sfu", fitting[0], {"gaze": labels}))
        else:
            spare.append(labels)
    return Dataset(root, "SFU", "sfu", videos, spare)


def first_letters(name: str) -> str:
    """Enough to pair `hall` with `HallMonitor_cif` and `bus` with `BUS_352x288_30`."""
    return re.split("[^a-z]", name.lower())[0][:4]


def read_viewers(path: UPath) -> Floats:
    """(frame, viewer, viewing, x or y)."""
    table = read_table(path, lambda header: len(header) >= 4 and header[0].startswith("p1v1"), "P1V1 - X")
    width = sum(map(bool, table.header)) // 4 * 4
    rows = []
    for line, cells in table.rows():
        if len(cells) < width or any(cell.strip() for cell in cells[width:]):
            raise InputError(f"{path}, line {line}: {len(cells)} values under {width} headings.")
        rows.append([table.number(cell, line) for cell in cells[:width]])
    return np.array(rows).reshape(len(rows), width // 4, 2, 2)


@dataclass(frozen=True)
class SfuGaze(Gaze):
    validity: UPath | None
    grid = CIF

    def samples(self) -> Floats:
        if self.validity is None:
            raise InputError(f"{self.path} has no -mask.csv beside it, which says which points are valid.")
        positions = read_viewers(self.path)
        flags = read_viewers(self.validity)[: len(positions)]  # foreman's repeats its rows
        if flags.shape != positions.shape:
            raise InputError(
                f"{self.validity} has {len(flags)} rows of {flags.shape[1]} viewers, "
                f"but {self.path.name} has {len(positions)} of {positions.shape[1]}."
            )
        valid = ((flags == 1) & np.isfinite(positions)).all(axis=-1)
        frames, _, viewings = np.nonzero(valid)
        return np.column_stack([frames, positions[valid][:, ::-1] - 1, viewings + 1])

    def check_length(self, samples: Floats, frames: int) -> None:
        if (rows := len(read_viewers(self.path))) != frames:
            raise InputError(f"{self.path} has a row for each of {rows} frames, but the video has {frames}.")
