"""Frames from an array (frame, y, x[, channel]) and from frame stores."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from upath import UPath

from saliflow.core.errors import InputError
from saliflow.core.pixels import conform, ycc_to_rgb
from saliflow.core.video import Frame, FrameSpec, Size
from saliflow.stores.shards import finished_attrs, read_rows
from saliflow.stores.sources.levels import Levels, measure_levels, sample_positions
from saliflow.stores.sources.video import IndexedVideo, checked_size


@dataclass(frozen=True, kw_only=True)
class ArrayVideo(IndexedVideo):
    array: Any = field(repr=False)
    """Anything that slices like NumPy: a memory map, or a Dask or xarray array, is read a block at a time."""
    levels: Levels

    def part(self, start: int, stop: int | None) -> Self:
        return replace(super().part(start, stop), array=self.array[start:stop])

    def frames(self, spec: FrameSpec, *, threads: int = 1) -> Iterator[Frame]:
        length = max(1, 2**24 // self.size.area)
        blocks = (
            np.asarray(self.array[first : first + length]) for first in range(0, len(self.times), length)
        )
        images = (image for block in blocks for image in block)
        for (index, time), image in zip(self.numbered(), images, strict=True):
            yield Frame(index, time, conform(self.levels.apply(image), spec))


def open_array(array: Any, fps: float) -> ArrayVideo:
    shape = tuple(array.shape)
    if len(shape) not in (3, 4) or (len(shape) == 4 and shape[3] not in (1, 3, 4)):
        raise InputError(f"an array of frames has the shape (frame, y, x) or (frame, y, x, rgb), not {shape}")
    if len(shape) == 3 and shape[2] in (3, 4):
        raise InputError(
            f"an array of shape {shape} is one colour image. Add an axis for frames: `image[None]`"
        )
    if shape[0] == 0 or np.dtype(array.dtype).kind not in "buif":
        raise InputError(
            f"the array holds no frames of numbers: its shape is {shape}, its type {array.dtype}"
        )
    return ArrayVideo(
        address="array",
        size=checked_size(shape[1], shape[2], "array"),
        fps=fps,
        times=np.arange(shape[0]) / fps,
        array=array,
        levels=measure_levels(np.asarray(array[at]) for at in sample_positions(shape[0])),
    )


@dataclass(frozen=True, kw_only=True)
class StoredVideo(IndexedVideo):
    """A frame store. Its `size` is the original's, so that results stay in source pixels."""

    path: UPath
    stored: FrameSpec

    def frames(self, spec: FrameSpec, *, threads: int = 1) -> Iterator[Frame]:
        span = (self.first, self.first + len(self.times))
        columns = (read_rows(self.path, name, *span) for name in ("frame", "pixels", "damaged"))
        for time, index, pixels, damaged in zip(self.times, *columns, strict=True):
            if spec != self.stored:
                pixels = conform(ycc_to_rgb(pixels) if self.stored.pixels == "ycc" else pixels, spec)
            yield Frame(int(index), float(time), pixels, bool(damaged))


def open_frame_store(path: UPath) -> StoredVideo:
    attrs = finished_attrs(path)
    if attrs.get("kind") != "frames":
        raise InputError(f"{path} holds {attrs.get('kind', 'results')}, not frames")
    return StoredVideo(
        address=str(path),
        size=Size(attrs["source_height"], attrs["source_width"]),
        fps=attrs["fps"],
        losses=tuple(attrs["losses"]),
        times=np.fromiter(read_rows(path, "time"), float),
        path=path,
        stored=FrameSpec(Size(*attrs["working_size"]), attrs["pixel_format"]),
    )
