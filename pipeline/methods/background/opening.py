"""The scenery from the first seconds of a shot, although objects may hide any part of it most of the time."""

from collections.abc import Sequence

import cv2
import numpy as np

from saliflow.core.video import Bytes
from saliflow.pipeline.methods.background import regions
from saliflow.pipeline.methods.background.scenery import Scenery
from saliflow.pipeline.methods.background.tune import P


def ranked(images: Sequence[Bytes], share: float) -> Bytes:
    """The per-pixel quantile, by a sorting network, which is many times faster than `np.quantile`."""
    stack = list(images)
    rank = int(share * len(stack))
    for done in range(rank + 1):
        for n in range(done + 1, len(stack)):
            stack[done], stack[n] = np.minimum(stack[done], stack[n]), np.maximum(stack[done], stack[n])
    return stack[rank]


def survey(pairs: Sequence[tuple[Bytes, Bytes]]) -> Scenery:
    """The scenery from pairs of frames a moment apart, spread over some seconds."""
    samples = [first for first, _ in pairs]
    scenery = Scenery(ranked(samples, 0.5))
    nowhere = np.zeros(scenery.size, np.uint8)

    # Water and leaves change in every pair, whereas people pass by or pause.
    unrest = []
    for first, second in pairs:
        unrest.append(np.stack([cv2.blur(cv2.absdiff(a, b), (5, 5)) for a, b in zip(first, second, strict=True)]))
    luma, red, blue = ranked(unrest, P.get('uq', .25)).astype(np.float32) + 0.5
    scenery.spread[:] = np.stack([luma, red + blue, 2 * luma, 0.7 * luma]) * P.get('uk', 1.)

    for frame in samples * P.get('passes', 1):
        mask = _objects(scenery, frame, nowhere)
        parts = regions.Regions(mask)
        if (ghosts := regions.Outlines(parts, mask, frame, scenery.residual).ghostly()).any():
            scenery.absorb(regions.grow(parts.select(ghosts), 2))
    for n, frame in enumerate(samples):
        hidden = regions.grow(_objects(scenery, frame, nowhere))
        scenery.learn(hidden, hidden, 1 / (n + 4), 1 / (n + 4))
    return scenery


def _objects(scenery: Scenery, frame: Bytes, hidden: Bytes) -> Bytes:
    scenery.compare(frame, hidden)
    return regions.above_level(regions.solidify(scenery.evidence(), scenery.contrast))
