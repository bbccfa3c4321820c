"""What the paper leaves open, and the switches of its ablations."""

from contextlib import suppress
from typing import Literal

from pydantic import Field, field_validator

from saliflow.core.settings import Settings

LONGEST_SECONDS = 10


class Parameters(Settings):
    """The parameters of the model. Distances are in diagonals of the frame."""

    regional: bool = True
    """Multiply contrast by the regional characteristics: location, objectness and movement."""
    window: Literal["adaptive", "none"] | float = "adaptive"
    """The temporal window: adaptive, none, or a fixed length in seconds."""
    longest_window: int = Field(12, ge=1, le=1000)
    """The adaptive window of a still region, in frames: M of eq. 5."""
    window_decay: float = Field(0.1, ge=0, le=1000)
    """How fast the adaptive window shortens with coherent motion: lambda of eq. 5."""
    window_sigma: float = Field(0.6, ge=0.01)
    """The width of the Gaussian over a window, as a share of its length: sigma of eq. 4."""
    contrast_sigma: float = Field(1.0, ge=0.01, le=1000)
    """The distance within which other regions count for contrast."""
    location_sigma: float = Field(0.45, ge=0.01, le=1000)
    """The width of the preference for the centre."""
    colour_sigma: float = Field(12.0, ge=0.01)
    """The change of Lab colour that parts one surface from the next, for objectness."""
    movement_rate: float = Field(3.0, ge=0, le=500)
    """How fast the movement feature grows with the shift of a region's centre."""
    most_regions: int = Field(512, ge=16, le=4096)
    """The most regions at a level. Nothing smaller than one part in this many of the frame gets its own."""

    @field_validator("window", mode="before")
    @classmethod
    def _one_message(cls, window: object) -> object:
        if window in ("adaptive", "none"):
            return window
        with suppress(TypeError, ValueError):
            if not isinstance(window, bool) and 0 < float(window) <= LONGEST_SECONDS:  # type: ignore[arg-type]
                return window
        raise ValueError(f"should be adaptive, none, or seconds above 0 and up to {LONGEST_SECONDS}")

    def window_frames(self, fps: float) -> int:
        """The most earlier frames that a region is smoothed over."""
        if self.window == "adaptive":
            return self.longest_window
        return 0 if self.window == "none" else round(self.window * fps)
