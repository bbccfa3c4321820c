"""The stages of `flow`, each a stream of frames."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats, Frame, Ints, Size
from saliflow.pipeline.methods.flow import colours, cues, kernels
from saliflow.pipeline.methods.flow.filters import EdgeAwareBlur, peak, ramp
from saliflow.pipeline.methods.flow.motion import FrameMotion, MotionEstimator
from saliflow.pipeline.methods.flow.recursion import running_sums

WORKING_AREA = 214 * 120
TRACK_ERROR_LEVELS = 60.0
"""Colour distance along the flow at which a track keeps 1/e of its history."""
WEAKEST_PEAK = 0.5
"""Maps are scaled to their strongest object, but never raised from below this level."""


@dataclass(frozen=True)
class FlowFrame:
    """A frame at the working size."""

    image: Bytes
    """(y, x, YCrCb)."""
    size: Size
    """Of the frame as it came."""
    time: float
    elapsed: float
    """Seconds since the frame before."""
    motion: FrameMotion | None
    """None for the first frame of a shot."""

    def fade(self, memory: float) -> float:
        """The share of a memory of so many seconds that passes between the frame before and this one."""
        return 0.0 if self.motion is None else math.exp(-self.elapsed / memory)


def measure_motion(frames: Iterable[Frame]) -> Iterator[FlowFrame]:
    earlier = None
    for frame in frames:
        size = Size(*frame.pixels.shape[1:])
        working = Size(*(max(4, side) for side in size.scaled(min(1, math.sqrt(WORKING_AREA / size.area)))))
        image = cv2.merge([_shrink(plane, working) for plane in frame.pixels])
        if earlier is None:
            estimator = MotionEstimator(working)
            yield FlowFrame(image, size, frame.time, 0.0, None)
        else:
            yield FlowFrame(image, size, frame.time, frame.time - earlier[0], estimator(image, earlier[1]))
        earlier = frame.time, image


def _shrink(plane: Bytes, size: Size) -> Bytes:
    """An area average, because aliased edges crawl in a pan as if they moved. Exact halving is ten times as fast."""
    half = Size(*((side + 1) // 2 for side in plane.shape))
    if half.height >= size.height and half.width >= size.width:
        even = cv2.copyMakeBorder(plane, 0, plane.shape[0] % 2, 0, plane.shape[1] % 2, cv2.BORDER_REPLICATE)
        plane = cv2.resize(even, half[::-1], interpolation=cv2.INTER_AREA)
    return cv2.resize(plane, size[::-1], interpolation=cv2.INTER_AREA)


def gather_evidence(
    views: Iterable[FlowFrame], *, min_speed: float, causal: bool
) -> Iterator[tuple[FlowFrame, Floats]]:
    """Each frame's weighted evidence and its weight, as (y, x, 2)."""
    pairs = ((view, None) for view in views) if causal else pairwise(chain(views, [None]))
    for view, later in pairs:
        assert view is not None
        if view.motion is None:
            yield view, np.zeros((*view.image.shape[:2], 2), np.float32)
            continue
        speed, gain = cues.own_speed(view.motion), cues.flow_gain(view.motion)
        proven = cues.proven_speed(speed, gain)
        presence = cues.presence(proven, min_speed=min_speed)
        evidence = np.zeros_like(speed)
        if presence:
            error = view.motion.camera_error
            if later is not None and later.motion is not None:
                error = cues.error_both_ways(error, view.image, later.image, later.motion)
            evidence = cues.evidence(view.image, speed * cues.trust(view.motion, error, gain))
            evidence *= presence * cues.nearness(proven, min_speed=min_speed)
        # A frame in which nothing moves has little say, so an object outlasts a short pause.
        weight = np.full_like(evidence, 0.2 + 0.8 * presence)
        yield view, cv2.merge([evidence, weight])


def sum_along_tracks(
    terms: Iterable[tuple[FlowFrame, Floats]], *, memory: float, ahead: int
) -> Iterator[tuple[FlowFrame, Floats]]:
    """Each frame's terms (y, x, channel), summed along each pixel's track over about `memory` seconds."""

    def carry(view: FlowFrame, sums: Floats, *, forward: bool) -> Floats:
        carried = np.zeros_like(sums)
        if view.motion is not None:
            kept = cv2.exp(view.motion.flow_error * (-1 / TRACK_ERROR_LEVELS) - view.elapsed / memory)
            channels = tuple(range(sums.shape[2]))
            kernels.carry_along_flow(sums.ravel(), view.motion.flow, kept, channels, forward, carried.ravel())
        return carried

    return running_sums(terms, partial(carry, forward=True), partial(carry, forward=False), ahead=ahead)


def average_along_tracks(
    observed: Iterable[tuple[FlowFrame, Floats]], *, memory: float, ahead: int
) -> Iterator[tuple[FlowFrame, Floats]]:
    """The evidence averaged along each pixel's track, on the scale of the frame's strongest object."""
    for view, sums in sum_along_tracks(observed, memory=memory, ahead=ahead):
        mean = sums[..., 0] / (sums[..., 1] + 0.01)
        yield view, mean * (1 / max(peak(mean), WEAKEST_PEAK))


def weigh_by_colour(
    followed: Iterable[tuple[FlowFrame, Floats]], *, memory: float, ahead: int
) -> Iterator[tuple[FlowFrame, Bytes]]:
    """Finished maps: the evidence weighed by the colours that objects have had for `memory` seconds."""

    def counted() -> Iterator[tuple[tuple[FlowFrame, Floats, Ints], Floats]]:
        for view, evidence in followed:
            bins, counts = colours.count_colours(view.image, ramp(evidence, 0.35, 0.55))
            yield (view, evidence, bins), counts

    def carry(item: tuple[FlowFrame, Floats, Ints], counts: Floats) -> Floats:
        return item[0].fade(memory) * counts

    for (view, evidence, bins), counts in running_sums(counted(), carry, carry, ahead=ahead):
        share = colours.object_share(counts).take(bins)
        belief = EdgeAwareBlur(view.image, reach=5)(cv2.sqrt(evidence * cv2.sqrt(evidence * share)))
        belief *= 1 / max(peak(belief), WEAKEST_PEAK)
        yield view, cv2.convertScaleAbs(ramp(belief, 0.15, 0.75), alpha=255)
