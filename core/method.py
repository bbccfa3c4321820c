"""What a method is: the contract between the pipeline and everything that runs it."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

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
    """A saliency method. Its fields are its parameters."""

    name: ClassVar[str]

    causal: bool = False
    """Use no later frame for any map, as a live stream must."""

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
