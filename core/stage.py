"""A stage turns a video's frames into a row for each: stored frames, maps or objects."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from saliflow.core.errors import SettingsError
from saliflow.core.keys import code_key
from saliflow.core.settings import Settings
from saliflow.core.video import Frame, FrameSpec, Skimmable, VideoInfo

Row = Mapping[str, Any]
"""One frame's value of every declared variable."""

_ZERO = np.zeros(1, np.uint64)


def blank(shape: tuple[int, ...], dtype: str) -> np.ndarray:
    """Zeros that a store knows for such without reading them, for a large variable that is mostly empty."""
    zeros = np.ndarray(shape, dtype, _ZERO, strides=(0,) * len(shape))
    zeros.flags.writeable = False
    return zeros


def is_blank(value: Any) -> bool:
    return getattr(value, "base", None) is _ZERO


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


@dataclass(frozen=True)
class Context:
    """How a video may be cut into shards, in frames. The method starts afresh for each shard."""

    period: int | None = None
    """Frames in a shard, rounded up to a multiple of 64 by the planner. None: never restart."""
    warm_up: int = 0
    """Frames fed before a shard, whose maps are thrown away."""
    look_ahead: int = 0
    """Frames past a shard's end that the method may read."""


class Stage(Settings):
    """Its fields are its parameters."""

    name: ClassVar[str]
    brief: ClassVar[bool] = False
    """Its steps are so short that on small video, more threads would only wait for Python's lock."""

    @abstractmethod
    def spec(self, info: VideoInfo) -> FrameSpec:
        """The size and layout of the frames that it gets."""

    @abstractmethod
    def variables(self, info: VideoInfo) -> dict[str, Variable]:
        """What each row holds."""

    def context(self, info: VideoInfo) -> Context:
        """It may depend on the size and rate of the video, but not on its length."""
        return Context()

    @abstractmethod
    def rows(self, frames: Iterator[Frame], info: VideoInfo) -> Iterator[Row]:
        """One row for each frame, in order."""

    def skimmer(self, info: VideoInfo) -> Callable[[Skimmable, range], Iterator[Frame]] | None:
        """For a stage that need not see all of a video: what gives the frames of a stretch, decoding only some."""
        return None

    def parameters(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def identity(self) -> list[Any]:
        """Everything but the input that the rows depend on."""
        return [self.name, self.parameters(), code_key(type(self).__module__)]

    def with_inner_stages(self) -> list["Stage"]:
        inner = (value for _, value in self if isinstance(value, Stage))
        return [self, *(each for value in inner for each in value.with_inner_stages())]


S = TypeVar("S", bound=Stage, covariant=True)


@dataclass(frozen=True)
class Variant(Generic[S]):
    """A method, or another stage, with its parameters, under the name that its results are filed by."""

    name: str
    method: S
    twin: "Variant[Stage] | None" = None
    """A stage whose rows are the same wherever neither leaves a frame unseen, so that each can reuse the other's."""
