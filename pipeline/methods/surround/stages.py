"""The stages of `surround`, each a stream of frames."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats
from saliflow.pipeline.methods.flow.filters import quantile, ramp
from saliflow.pipeline.methods.flow.recursion import running_sums
from saliflow.pipeline.methods.flow.stages import FlowFrame, sum_along_tracks
from saliflow.pipeline.methods.surround import cues

CORE_SHARE = 0.85
"""Of the highest score: what reaches it is the core of the frame's strongest subject."""
AMBIENT_QUANTILE = 0.7
PROMINENCE, DISTINCTNESS = (2.6, 3.2), (2.5, 3.5)
"""The values from which a subject counts at all, and in full. Either will do."""
SOLIDITY = (0.55, 0.75)
NOISE_LEVELS = 1.0
RESTLESS_SHARE = 0.1
"""Of `min_speed`. Surroundings that move faster are restless."""
DARK_SHARE, BRIGHT_SHARE = 0.28, 0.78
"""The scores that become 0 and 255, as shares of the geometric mean of a frame's peak and the usual peak."""


class Summary(NamedTuple):
    """The strongest subject of a frame, against the rest. Speeds are in pixels a frame."""

    peak: float
    prominence: float
    """The peak, as a multiple of the score of the rest."""
    distinctness: float
    """The same for its look alone: the lesser of that for enclosure and for contrast."""
    solidity: float
    """Its contrast as a multiple of its texture. A patch of ripples has little but texture."""
    speed: float
    ambient_speed: float
    right: float
    down: float
    separations: Floats
    """For each cue, as `cues.score` takes them."""


def gather_cues(
    views: Iterable[FlowFrame], *, memory: float, ahead: int
) -> Iterator[tuple[FlowFrame, Floats, Summary]]:
    """The logarithms of each frame's cues, averaged along tracks. What comes and goes, as ripples do, averages out."""

    def measured() -> Iterator[tuple[FlowFrame, Floats]]:
        for view in views:
            if view.motion is None:
                yield view, np.zeros((*view.image.shape[:2], 6), np.float32)
            else:
                smooth = cues.denoise(view.image)
                own_flow = cv2.split(view.motion.flow - view.motion.camera)
                looks = (view.motion.texture, cues.enclosure(smooth), cues.contrast(smooth))
                yield view, cv2.merge([*own_flow, *looks, np.ones_like(looks[0])])

    for view, sums in sum_along_tracks(measured(), memory=memory, ahead=ahead):
        *totals, weight = cv2.split(sums)
        right, down, *looks = (total / (weight + 0.01) for total in totals)
        spread = cues.spread(cues.Cues(cv2.magnitude(right, down), *looks), view.image)
        logs = cues.logarithms(spread)
        yield view, logs, summarise(cues.score(logs), spread, right, down)


def summarise(score: Floats, spread: cues.Cues, right: Floats, down: Floats) -> Summary:
    core = _core(score)

    def own(values: Floats) -> float:
        return cv2.mean(values, core)[0]

    looks = (spread.enclosure, spread.contrast)
    return Summary(
        peak=own(score),
        prominence=own(score) / _quantile(score, AMBIENT_QUANTILE),
        distinctness=min(own(cue) / (_quantile(cue, 0.5) + NOISE_LEVELS) for cue in looks),
        solidity=own(spread.contrast) / (own(spread.texture) + NOISE_LEVELS),
        speed=own(spread.speed),
        ambient_speed=_quantile(spread.speed, 0.5),
        right=own(right),
        down=own(down),
        separations=np.log([max(own(cue) / (cv2.mean(cue)[0] + 1e-6), 1) for cue in spread]),
    )


def _core(score: Floats) -> Bytes:
    return (score >= CORE_SHARE * score.max()).view(np.uint8)


def _quantile(values: Floats, share: float) -> float:
    return quantile(values[::4, ::4], share)


def presence(usual: Summary, *, min_speed: float) -> float:
    """From 0 to 1: whether there is a subject at all, from the mean summary of the seconds around a frame.

    In calm surroundings it must get somewhere, which a swaying bush does not. On water it need only bob.
    """
    restless = usual.ambient_speed > RESTLESS_SHARE * min_speed
    speed = usual.speed if restless else math.hypot(usual.right, usual.down)
    moves = np.interp(speed, (min_speed / 3, 2 * min_speed / 3), (0, 1))
    prominent = np.interp(usual.prominence, PROMINENCE, (0, 1))
    distinct = np.interp(usual.distinctness, DISTINCTNESS, (0, 1))
    return float(moves * max(prominent, distinct) * np.interp(usual.solidity, SOLIDITY, (0, 1)))


def combine_cues(
    gathered: Iterable[tuple[FlowFrame, Floats, Summary]], *, min_speed: float, memory: float, ahead: int
) -> Iterator[tuple[FlowFrame, Bytes]]:
    """Finished maps, with weights and a scale that the strongest subject of the `memory` seconds around sets."""

    def weighted() -> Iterator[tuple[tuple[FlowFrame, Floats, float], Floats]]:
        for view, logs, summary in gathered:
            # Frames with a subject outweigh those without.
            yield (view, logs, summary.peak), np.hstack([*summary, 1]) * summary.peak

    def carry(item: tuple[FlowFrame, Floats, float], sums: Floats) -> Floats:
        return item[0].fade(memory) * sums

    scalars = len(Summary._fields) - 1
    for (view, logs, peak), sums in running_sums(weighted(), carry, carry, ahead=ahead):
        means = sums[:-1] / sums[-1]
        usual = Summary._make([*means[:scalars].tolist(), means[scalars:]])
        score = cues.score(logs, usual.separations)
        level = cv2.mean(score, _core(score))[0] * math.sqrt(usual.peak / peak)
        shares = ramp(score, DARK_SHARE * level, BRIGHT_SHARE * level)
        yield view, cv2.convertScaleAbs(np.minimum(shares, presence(usual, min_speed=min_speed)), alpha=255)
