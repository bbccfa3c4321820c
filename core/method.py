"""What a method is: the contract between the pipeline and everything that runs it."""

import uuid
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from saliflow.core.errors import SaliflowError, SettingsError
from saliflow.core.keys import code_key
from saliflow.core.pixels import resize
from saliflow.core.region import Region
from saliflow.core.settings import Settings
from saliflow.core.video import Frame, FrameSpec, Size, VideoInfo

Row = Mapping[str, Any]
"""One frame's value of every declared variable."""


@dataclass(frozen=True)
class Variable:
    """Something stored for each frame. Its first dimension, `frame`, is implied."""

    dtype: str
    description: str
    dims: Mapping[str, int] = field(default_factory=dict)
    """Names and lengths of the other dimensions. `y` and `x` get coordinates in source pixels."""
    attrs: Mapping[str, Any] = field(default_factory=dict)
    compresses_to: float = 0.1
    """The share of its raw size that it is expected to take on disk."""

    def __post_init__(self) -> None:
        if np.dtype(self.dtype).kind not in "biufc":
            raise SettingsError(f"a variable holds numbers, not {self.dtype} ({self.description})")


def saliency_variable(size: Size) -> Variable:
    return Variable("uint8", "saliency, from 0 to 255", {"y": size.height, "x": size.width})


@dataclass(frozen=True)
class Context:
    """How a video may be cut into shards, in frames. The method starts afresh for each shard."""

    period: int | None = None
    """Frames in a shard, rounded up to a multiple of 64 by the planner. None: never restart."""
    warm_up: int = 0
    """Frames fed before a shard, whose maps are thrown away."""
    look_ahead: int = 0
    """Frames past a shard's end that the method may read."""


class Method(Settings):
    """The base of saliency methods. A subclass's fields are its parameters; it defines `spec` and `maps`."""

    name: ClassVar[str]
    version: ClassVar[str | None] = None
    """For methods of other packages: their results are reused only while this stays the same."""

    brief: ClassVar[bool] = False
    """Its steps are so short that on small video, more threads would only wait for Python's lock."""

    causal: bool = False
    """Use no later frame for any map, as a live stream must."""
    roi: Region | None = None
    """Region of interest, as a mask image or polygons. Maps are 0 outside it."""

    @abstractmethod
    def spec(self, info: VideoInfo) -> FrameSpec:
        """The size and layout of the frames that `maps` gets."""

    def variables(self, info: VideoInfo) -> dict[str, Variable]:
        """What each row holds. Maps may have any size; readers enlarge them to the source's."""
        return {"saliency": saliency_variable(self.spec(info).size)}

    def context(self, info: VideoInfo) -> Context:
        """It may depend on the size and rate of the video, but not on its length."""
        return Context()

    @abstractmethod
    def maps(self, frames: Iterator[Frame], info: VideoInfo) -> Iterator[Row]:
        """One row for each frame, in order, depending on nothing but the arguments and parameters.

        When `causal`, a frame's row must be yielded before the next frame is asked for.
        Yielded arrays are the caller's to keep.
        """

    def rows(self, frames: Iterator[Frame], info: VideoInfo) -> Iterator[Row]:
        """`maps`, limited to the region of interest. This is what runners call."""
        rows = self.maps(frames, info)
        if not self._is_ours():
            rows = (self._checked(row, info) for row in rows)
        if self.roi is None:
            return rows
        inside = self.roi.raster(info.size, Size(*self.variables(info)["saliency"].dims.values()))
        if not inside.any():
            raise SettingsError(
                f"the region of interest lies outside the {info.size.width}x{info.size.height} frame"
            )
        return ({**row, "saliency": row["saliency"] & inside} for row in rows)

    def parameters(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def identity(self) -> list[Any]:
        """Everything but the input that the maps depend on. Never the same twice for undeclared code."""
        code = code_key(type(self).__module__) if self._is_ours() else self.version or uuid.uuid4().hex
        return [self.name, self.parameters(), code]

    def _is_ours(self) -> bool:
        return type(self).__module__.startswith("saliflow.")

    def _checked(self, row: Row, info: VideoInfo) -> Row:
        """Another package's row as a copy, with a map of any size as uint8: it may also be boolean, or from 0 to 1."""
        declared = self.variables(info)
        if not isinstance(row, Mapping) or declared.keys() - row.keys():
            raise SaliflowError(f"the method {self.name} must yield a dictionary with {', '.join(declared)}")
        copied = {name: np.array(row[name]) for name in declared}
        saliency = copied["saliency"]
        top = 255 if saliency.dtype.kind in "iu" else 1
        if saliency.ndim != 2 or not 0 <= saliency.min() <= saliency.max() <= top + 1e-6:
            raise SaliflowError(
                f"the method {self.name} must yield maps (y, x) of 0 to 255 as integers, or 0 to 1"
            )
        as_bytes = np.rint(saliency * (255 / top)).astype(np.uint8)
        return copied | {"saliency": resize(as_bytes, Size(*declared["saliency"].dims.values()))}


@dataclass(frozen=True)
class Variant:
    """A method with its parameters, under the name that its results are filed by."""

    name: str
    method: Method
