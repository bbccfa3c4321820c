"""Frames as the model takes them: with repeats marked, and on a clock that suits any frame rate."""

from collections.abc import Iterator
from typing import NamedTuple

from saliflow.core.video import Bytes, Floats, Size
from saliflow.pipeline.camera.tracking import View
from saliflow.pipeline.methods.background.illumination import same_but_for_exposure
from saliflow.pipeline.methods.background.kernels.pixels import alike
from saliflow.pipeline.methods.background.options import LONGEST_STEP_SECONDS, TIME_LAPSE_SECONDS

_REPEAT_LEVELS = 3
"""A frame repeats a picture if no pixel differs by more."""
_LONGEST_REPEAT_SECONDS = 1.5
"""Then a repeat is looked at after all, so that what rests can become background."""


class PacedView(NamedTuple):
    """A planar YCrCb frame. `shot`, `pose` and `support` are those of its `View`."""

    pixels: Bytes
    number: int
    """The frame's. A quick search leaves some out."""
    shot: int
    pose: Floats
    support: float
    time: float
    """In true seconds."""
    clock: float
    """In the model's seconds, which run slower at low frame rates."""
    interval: float
    """True seconds since the last frame that was not skipped."""
    jolt: bool
    """The light has changed all at once. Between the pictures of a time-lapse, it must have been `relit`."""
    relit: bool
    """The light has just changed, and by more than the camera's exposure does."""
    repeat: bool
    """It shows the same picture as the frame before."""
    skipped: bool
    """It is a repeat that need not be looked at."""

    @property
    def size(self) -> Size:
        return Size(*self.pixels.shape[1:])


def pace(views: Iterator[View]) -> Iterator[PacedView]:
    last, before = None, 0.0
    for view in views:
        pixels, number, time = view.frame.pixels, view.frame.index, view.frame.time
        last = last or PacedView(
            pixels, number, -1, view.pose, 0.0, time, 0.0, 0.0, False, False, False, False
        )
        interval, spacing, before = time - last.time, time - before, time
        repeat = view.shot == last.shot and alike(last.pixels, pixels, _REPEAT_LEVELS)
        if repeat and interval < _LONGEST_REPEAT_SECONDS:
            yield last._replace(number=number, time=time, jolt=False, relit=False, repeat=True, skipped=True)
            continue
        clock = last.clock + min(interval, LONGEST_STEP_SECONDS)
        relit = view.jolt and not same_but_for_exposure(last.pixels, pixels)
        jolt = relit or (view.jolt and spacing < TIME_LAPSE_SECONDS)
        last = PacedView(
            pixels,
            number,
            view.shot,
            view.pose,
            view.support,
            time,
            clock,
            interval,
            jolt,
            relit,
            repeat,
            False,
        )
        yield last
