"""The background from the first seconds of a shot, although objects may hide any part of it most of the time."""

from collections.abc import Sequence
from itertools import takewhile

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats
from saliflow.pipeline.camera.poses import AT_REST, between, beyond, travel
from saliflow.pipeline.methods.background.illumination import Illumination, equalise_exposure
from saliflow.pipeline.methods.background.kernels.filters import clean
from saliflow.pipeline.methods.background.model import BackgroundModel, Light
from saliflow.pipeline.methods.background.options import Options
from saliflow.pipeline.methods.background.outlines import Outlines
from saliflow.pipeline.methods.background.pacing import PacedView
from saliflow.pipeline.methods.background.regions import Regions, above_level, grow
from saliflow.pipeline.methods.background.stabilising import carry_frame, rounded

_SAMPLES = 17
_MOST_TRAVEL_SHARE = 0.1  # of the longer side; a camera that has gone further sees another scene
_MOMENT_SECONDS, _LEAST_MOMENTS = 0.12, 8
"""Each sample is compared with the picture a moment later, to see where it is changing."""
_CHANGE_WINDOW_SHARE, _LEAST_CHANGE_WINDOW_PIXELS = 1 / 32, 5  # of the longer side
_CALM_RATIO, _CALM_LEVELS = 2, 2  # over the least change
_NOISE_RATIO, _LEAST_NOISE_LEVELS = np.float32(2.5), np.float32(0.5)  # likewise
_TEXTURE_PIXELS, _TEXTURE_NOISE_RATIO = 5, np.float32(1.4)
_GRADIENT_NOISE_RATIO, _MEAN_NOISE_RATIO = 2, 0.7  # to that of luma
_GUESS_WEIGHT_SAMPLES = 3


def initial_model(views: Sequence[PacedView], options: Options) -> BackgroundModel:
    """The background as the first of `views` shows it, from frames spread over all of them."""
    samples, changes = _sample(views, options)
    busy = busy_pixels(changes)
    model = BackgroundModel(
        calm_median(samples, busy) if options.uses("calm-samples") else _median(samples), options
    )
    model.noise[:] = guess_noise(samples, changes)
    if options.uses("uncovering"):
        for sample in samples:
            uncover(model, sample)
    for count, (sample, moving) in enumerate(zip(samples, busy, strict=True), _GUESS_WEIGHT_SAMPLES + 1):
        differing = _differing(model, sample, light="check")
        model.shadows.learn(differing, moving, sample, model.residual)
        model.learn(grow(differing), grow(differing), 1 / count)
    model.illumination = Illumination(model.size)
    model.refresh()
    return model


def busy_pixels(changes: list[Bytes]) -> list[Bytes]:
    """For each sample, the mask of where it changes clearly more than the calmest one does."""
    calm = cv2.convertScaleAbs(np.minimum.reduce(changes)[0], alpha=_CALM_RATIO, beta=_CALM_LEVELS)
    return [(change[0] > calm) * np.uint8(255) for change in changes]


def calm_median(samples: list[Bytes], busy: list[Bytes]) -> Bytes:
    """The median of the samples in which a pixel was not `busy`. The others vote 0 and 255 in turn."""
    extreme, votes = np.full_like(busy[0], 255), []
    for sample, mask in zip(samples, busy, strict=True):
        extreme ^= mask
        votes.append(sample & ~mask | extreme & mask)
    return _median(votes)


def guess_noise(samples: list[Bytes], changes: list[Bytes]) -> tuple[Floats, ...]:
    """The noise level of each cue. Water and leaves change at every moment, whereas people pass by or pause."""
    changing = np.minimum(_NOISE_RATIO * np.minimum.reduce(changes), _median(changes))
    # People may fill all of a few pictures, but a background can change only as much as it has texture to move.
    window = (_TEXTURE_PIXELS, _TEXTURE_PIXELS)
    textures = [_change(each, np.array([cv2.blur(plane, window) for plane in each])) for each in samples]
    luma, red, blue = (
        np.minimum(changing, _TEXTURE_NOISE_RATIO * np.minimum.reduce(textures) + 1) + _LEAST_NOISE_LEVELS
    )
    return luma, red + blue, _GRADIENT_NOISE_RATIO * luma, _MEAN_NOISE_RATIO * luma


def uncover(model: BackgroundModel, sample: Bytes) -> None:
    """Take from `sample` what joins its surroundings better than the model does, however briefly it was seen."""
    differing = _differing(model, sample, light="keep")
    brighter = (model.residual[0] > 0) * np.uint8(255)
    ghosts = np.zeros_like(differing)
    # A ghost may touch what has left it, but is brighter where that is darker. So are the two sides of a shifted line.
    for part in (differing, differing & brighter, differing & ~brighter):
        regions = Regions(part)
        outlines = Outlines(regions, differing, sample, model.residual)
        ghosts |= regions.select(outlines.ghost & (part is differing or outlines.thick))
    model.absorb(grow(ghosts, 2))


def _sample(views: Sequence[PacedView], options: Options) -> tuple[list[Bytes], list[Bytes]]:
    """Evenly spaced frames, and how much each changed in the next moment."""
    first, reach = views[0], _MOST_TRAVEL_SHARE * max(views[0].size)
    views = list(takewhile(lambda view: travel(between(first.pose, view.pose), first.size) < reach, views))
    lag, last = _moment_frames(views), len(views) - 1
    picks = sorted({n * last // (_SAMPLES - 1) for n in range(_SAMPLES)})
    chosen = [views[n] for n in picks] + [
        views[n + lag if n + lag <= last else max(n - lag, 0)] for n in picks
    ]
    pictures = equalise_exposure(
        [_stabilised(first, view) if options.uses("stabilising") else view.pixels for view in chosen]
    )
    samples, later = pictures[: len(picks)], pictures[len(picks) :]
    return samples, [_change(*pair) for pair in zip(samples, later, strict=True)]


def _moment_frames(views: Sequence[PacedView]) -> int:
    """The frames of a moment, or of one picture if the pictures are repeated for longer."""
    moment = sum(view.time - views[0].time < _MOMENT_SECONDS + 1e-6 for view in views[1:])
    lengths = np.diff(np.flatnonzero([not view.repeat for view in views]), append=len(views))
    return max(1, moment, min(int(lengths.max(initial=0)), len(views) // _LEAST_MOMENTS))


def _differing(model: BackgroundModel, sample: Bytes, *, light: Light) -> Bytes:
    nowhere = np.zeros(model.size, np.uint8)
    model.compare(sample, nowhere, nowhere, light=light)
    model.find_solitude()
    evidence, contrast = model.weigh()
    return above_level(clean(evidence, contrast, model.solitude, trim_halos=True))


def _stabilised(first: PacedView, view: PacedView) -> Bytes:
    pose = rounded(between(view.pose, first.pose), view.size)
    held = carry_frame(view.pixels, pose)
    if pose is not AT_REST:
        np.copyto(held, first.pixels, where=beyond(pose, view.size) > 0)
    return held


def _change(one: Bytes, other: Bytes) -> Bytes:
    side = max(_LEAST_CHANGE_WINDOW_PIXELS, int(_CHANGE_WINDOW_SHARE * max(one.shape)))
    return np.stack([cv2.blur(cv2.absdiff(*planes), (side, side)) for planes in zip(one, other, strict=True)])


def _median(images: list[Bytes]) -> Bytes:
    """Per pixel, by a sorting network, which is many times faster than `np.median`."""
    stack, middle = list(images), len(images) // 2
    for done in range(middle + 1):
        for n in range(done + 1, len(stack)):
            stack[done], stack[n] = np.minimum(stack[done], stack[n]), np.maximum(stack[done], stack[n])
    return stack[middle]
