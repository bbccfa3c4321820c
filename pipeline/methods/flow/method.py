"""The parameters of `flow`, and its stages in order."""

from collections.abc import Iterator
from typing import ClassVar

from pydantic import Field

from saliflow.core.method import Context, Method, Row
from saliflow.core.video import Frame, FrameSpec, VideoInfo

LONGEST_SIDE = 427
TRACK_AHEAD = 16
COLOUR_AHEAD = 32


class Flow(Method):
    """Objects that move by themselves in front of a moving camera. 128 is the decision level."""

    name: ClassVar[str] = "flow"

    min_speed: float = Field(0.3, gt=0, le=10)
    """Slowest motion that counts in full, in working pixels a frame. Raise it to ignore more."""
    track_memory: float = Field(0.4, gt=0, le=10)
    """Seconds over which evidence is averaged along a pixel's track."""
    colour_memory: float = Field(2.0, gt=0, le=60)
    """Seconds over which the colours of objects are remembered."""

    def spec(self, info: VideoInfo) -> FrameSpec:
        return FrameSpec(info.size.within(LONGEST_SIDE), "ycc")

    def context(self, info: VideoInfo) -> Context:
        return Context(
            period=1024, warm_up=64, look_ahead=0 if self.causal else TRACK_AHEAD + COLOUR_AHEAD + 1
        )

    def maps(self, frames: Iterator[Frame], info: VideoInfo) -> Iterator[Row]:
        """Maps at the size of the frames, which need not be that of `spec`."""
        from saliflow.pipeline.methods.flow import stages

        observed = stages.observe(stages.measure(frames), min_speed=self.min_speed, causal=self.causal)
        followed = stages.follow(observed, memory=self.track_memory, ahead=0 if self.causal else TRACK_AHEAD)
        for saliency in stages.outline(
            followed, memory=self.colour_memory, ahead=0 if self.causal else COLOUR_AHEAD
        ):
            yield {"saliency": saliency}
