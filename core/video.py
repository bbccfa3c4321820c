"""Frames, and what is known of a video before it is read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

# OpenCV's stubs do not track element types, so these name the intent only.
Bytes = NDArray[Any]
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]

DEFAULT_FPS = 25.0
STORED_LINES = 576
"""Frame stores keep video at its own size up to this many lines."""

PixelFormat = Literal["gray", "rgb", "ycc"]
"""uint8 layouts: (y, x); (y, x, 3); and planar (3, y, x) of full-range BT.601 Y, Cr and Cb."""


class Size(NamedTuple):
    """Rows and columns, in NumPy's order."""

    height: int
    width: int

    @property
    def area(self) -> int:
        return self.height * self.width

    def scaled(self, factor: float) -> "Size":
        return Size(max(1, round(self.height * factor)), max(1, round(self.width * factor)))

    def within(self, longest: int) -> "Size":
        """Shrunk, never enlarged, until the longer side is at most `longest`."""
        return self.scaled(min(1.0, longest / max(self)))


@dataclass(frozen=True)
class VideoInfo:
    """A video as a player shows it: upright, with square pixels."""

    size: Size
    fps: float
    """The typical rate. Each frame carries its true time."""
    frames: int | None = None
    """None where only decoding all of it would tell."""


@dataclass(frozen=True)
class FrameSpec:
    """The size and layout in which a method wants its frames."""

    size: Size
    pixels: PixelFormat
    every: int = field(default=1, compare=False)
    """One frame is wanted of each so many, counting from index 0. A reader may choose it, and repeat it in the rest."""


@dataclass(frozen=True, slots=True)
class Frame:
    index: int
    time: float
    """Seconds from the video's first frame; strictly increasing."""
    pixels: Bytes
    """C-contiguous, shared with other readers and never reused: keep it freely, but do not write to it."""
    damaged: bool = False
    repeated: bool = False
    """It was not decoded, and its pixels are not its own."""
    unseen: bool = False
    """It lies in a stretch that a quick search did not look at."""


class Skimmable(NamedTuple):
    """A video whose keyframes can be read alone. Frames are named by their positions, and one read runs at a time."""

    times: Floats
    keyframes: Ints
    sizes: Ints
    """The bytes of each frame's packet."""
    read_keyframes: Callable[[Ints, bool], Iterator[Frame]]
    """If told that all of them will be needed, it may decode far ahead."""
    read: Callable[[int, int], Iterator[Frame]]
    """From one position up to another."""
