"""Gaze points, and the plain CSV file that holds them."""

from abc import abstractmethod
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from upath import UPath

from saliflow.core.errors import InputError
from saliflow.core.keys import digest
from saliflow.core.video import Floats, Ints, Size
from saliflow.stores.datasets.delimited import read_table
from saliflow.stores.datasets.masks import sides
from saliflow.stores.datasets.model import Footage, Labels, Truth


@dataclass(frozen=True)
class GazePoints(Truth):
    def read(self, frames: Sequence[int]) -> Iterator[Ints]:
        return (self.items[index] for index in frames)


@dataclass(frozen=True)
class Gaze(Labels):
    path: UPath
    grid: ClassVar[Size | None] = None
    """The size that the coordinates refer to, if not the video's."""

    @abstractmethod
    def samples(self) -> Floats:
        """Rows of (frame, y, x, viewing). Frames and pixels count from 0, and viewings from 1."""

    def check_length(self, samples: Floats, frames: int) -> None:
        if (last := int(samples[:, 0].max())) >= frames:
            raise InputError(
                f"{self.path} has gaze for frames {int(samples[:, 0].min())}-{last}, "
                f"but the video's are 0-{frames - 1}. Frames count from 0."
            )

    def on_screen(self, samples: Floats, size: Size) -> Ints:
        """The samples that fall on the frame, each at its nearest pixel."""
        points = np.floor(samples + 0.5)
        inside = ((points[:, 1:3] >= 0) & (points[:, 1:3] < size)).all(axis=1)
        if inside.sum() * 2 <= len(points):
            raise InputError(
                f"{self.path}: only {inside.sum()} of {len(points)} points lie on the {sides(size)} frame. "
                "x and y must be in the video's pixels, not the screen's."
            )
        return points[inside].astype(np.int32)

    def align(self, footage: Footage) -> Truth:
        samples, size = self.samples(), self.grid or footage.size
        points = self.on_screen(samples, size)
        self.check_length(samples, footage.frames)
        points = points[np.lexsort(points.T[::-1])]
        frames, starts = np.unique(points[:, 0], return_index=True)
        items = dict(zip(frames.tolist(), np.split(points[:, 1:], starts[1:]), strict=True))
        notes = []
        if outside := len(samples) - len(points):
            notes.append(f"{outside} of {len(samples)} gaze points lie outside the frame and are left out")
        if bare := footage.frames - len(items):
            notes.append(f"{bare} of {footage.frames} frames have no gaze and are not scored")
        return GazePoints(items, digest(size, points.tobytes().hex()), tuple(notes), size)


@dataclass(frozen=True)
class GazeCsv(Gaze):
    """A row for each sample, with columns `frame`, `x` and `y` among any others."""

    def samples(self) -> Floats:
        wanted = ("frame", "y", "x")
        table = read_table(self.path, lambda header: set(wanted) <= set(header), "columns frame, x and y")
        if repeated := [name for name in wanted if table.header.count(name) > 1]:
            raise InputError(f"{self.path}: more than one column is named {repeated[0]}.")
        columns = [table.header.index(name) for name in wanted]
        values = array("d")
        for line, cells in table.rows():
            if any(cell.strip() for cell in cells[len(table.header) :]):
                raise InputError(
                    f"{self.path}, line {line}: {len(cells)} values under {len(table.header)} headings."
                )
            cells += [""] * len(table.header)
            frame, y, x = (table.number(cells[column], line) for column in columns)
            if not (frame >= 0 and frame.is_integer()):
                raise InputError(f"{self.path}, line {line}: {cells[columns[0]]!r} is not a frame number.")
            values.extend((frame, y, x, 1))
        samples = np.array(values).reshape(-1, 4)
        samples = samples[~np.isnan(samples).any(axis=1)]  # the tracker lost the eye
        if len(samples) == 0:
            raise InputError(f"{self.path} holds no gaze points.")
        if np.quantile(samples[:, 1:3], 0.9) <= 1:
            raise InputError(
                f"{self.path}: x and y look like fractions of the frame. They must be in pixels."
            )
        return samples
