"""The scenery from the first seconds of a shot, although objects may hide any part of it most of the time."""

from collections.abc import Sequence

import cv2
import numpy as np

from saliflow.core.video import Bytes
from saliflow.pipeline.camera.poses import AT_REST, between, beyond
from saliflow.pipeline.camera.tracking import View
from saliflow.pipeline.methods.background.anchor import carry_frame, rounded
from saliflow.pipeline.methods.background.regions import Outlines, Regions, above_level, grow, solidify
from saliflow.pipeline.methods.background.scenery import Scenery

_SAMPLES = 17
_MOMENT_SECONDS = 0.12


def survey(views: Sequence[View], sensitivity: float) -> Scenery:
    """The scenery as the first of `views` shows it, from frames spread over all of them."""
    moment = sum(view.frame.time - views[0].frame.time < _MOMENT_SECONDS + 1e-6 for view in views[1:])
    lag = min(max(moment, 1), len(views) - 1)
    picks = sorted({n * (len(views) - 1 - lag) // (_SAMPLES - 1) for n in range(_SAMPLES)})
    samples = [_held(views[0], views[n]) for n in picks]
    changes = [
        _change(sample, _held(views[0], views[n + lag])) for n, sample in zip(picks, samples, strict=True)
    ]

    # Water and leaves change at every moment, whereas people pass by or pause.
    least = np.minimum.reduce(changes)
    scenery = Scenery(calm_median(samples, changes, least), sensitivity)
    luma, red, blue = np.minimum(np.float32(2.5) * least, _median(changes)) + np.float32(0.5)
    scenery.spread[:] = luma, red + blue, 2 * luma, 0.7 * luma

    for sample in samples:
        uncover(scenery, sample)
    for count, sample in enumerate(samples, 4):
        hidden = grow(_differing(scenery, sample))
        scenery.learn(hidden, hidden, 1 / count)
    scenery.gauge()
    return scenery


def calm_median(samples: list[Bytes], changes: list[Bytes], least: Bytes) -> Bytes:
    """The median of the samples in which nothing stirred at a pixel. The others vote 0 and 255 in turn."""
    calm = cv2.convertScaleAbs(least[0], alpha=2, beta=2)
    extreme, votes = np.zeros_like(calm), []
    for sample, change in zip(samples, changes, strict=True):
        busy = cv2.compare(change[0], calm, cv2.CMP_GT)
        extreme ^= busy
        votes.append(sample & ~busy | extreme & busy)
    return _median(votes)


def uncover(scenery: Scenery, sample: Bytes) -> None:
    """Take from `sample` what joins its surroundings better than the plate does, however briefly it was seen."""
    regions = Regions(_differing(scenery, sample))
    ghosts = Outlines(regions, regions.mask, sample, scenery.residual).ghostly()
    if ghosts.any():
        scenery.absorb(grow(regions.select(ghosts), 2))


def _differing(scenery: Scenery, sample: Bytes) -> Bytes:
    nowhere = np.zeros(scenery.size, np.uint8)
    scenery.compare(sample, nowhere, nowhere, measure_light=False)
    return above_level(solidify(*scenery.weigh()))


def _held(first: View, view: View) -> Bytes:
    pose = rounded(between(view.pose, first.pose), view.size)
    held = carry_frame(view.frame.pixels, pose)
    if pose is not AT_REST:
        np.copyto(held, first.frame.pixels, where=beyond(pose, view.size) > 0)
    return held


def _change(one: Bytes, other: Bytes) -> Bytes:
    side = max(5, max(one.shape) // 32)
    return np.stack([cv2.blur(cv2.absdiff(*planes), (side, side)) for planes in zip(one, other, strict=True)])


def _median(images: list[Bytes]) -> Bytes:
    """Per pixel, by a sorting network, which is many times faster than `np.median`."""
    stack, middle = list(images), len(images) // 2
    for done in range(middle + 1):
        for n in range(done + 1, len(stack)):
            stack[done], stack[n] = np.minimum(stack[done], stack[n]), np.maximum(stack[done], stack[n])
    return stack[middle]
