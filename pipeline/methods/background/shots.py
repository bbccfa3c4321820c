"""Running a detector over each shot, with or without looking ahead."""

from collections import deque
from collections.abc import Generator, Iterator
from itertools import groupby, islice

import numpy as np

from saliflow.core.video import Bytes
from saliflow.pipeline.camera.tracking import View
from saliflow.pipeline.methods.background.detector import Detector
from saliflow.pipeline.methods.background.findings import Finding, confirm_backwards, erase_ghosts
from saliflow.pipeline.methods.background.opening import survey

_GLANCE_SECONDS, _GLANCE_FRAMES = 0.39, 3


def maps_looking_ahead(
    views: Iterator[View], *, opening: int, delay: int, linger: float, sensitivity: float
) -> Iterator[Bytes]:
    """Survey the first `opening` frames of each shot, and hold each map back for `delay` frames."""
    pending: deque[Finding] = deque()
    for _, shot in groupby(views, key=lambda view: view.shot):
        detector = None
        for spell in _spells(shot):
            waiting = deque(islice(spell, opening))
            start, seconds = waiting[0].frame.time, waiting[-1].frame.time - waiting[0].frame.time
            # A new survey forgets who is standing where, so after a change of light it must be worth that.
            if detector is None or (
                seconds > 2 and (seconds > 2 * (start - detector.start) or not detector.hidden.any())
            ):
                detector = Detector(
                    survey(list(waiting), sensitivity), waiting[0], surveyed=seconds, linger=linger
                )
            while view := waiting.popleft() if waiting else next(spell, None):
                pending.append(detector.advance(view))
                confirm_backwards(pending)
                erase_ghosts(pending, detector.start)
                if len(pending) > delay:
                    yield pending.popleft().saliency()
    yield from (finding.saliency() for finding in pending)


def maps_at_once(views: Iterator[View], *, linger: float, sensitivity: float) -> Iterator[Bytes]:
    """Each map before the next frame is read. The first moments of a shot are surveyed, and stay dark."""
    for _, shot in groupby(views, key=lambda view: view.shot):
        detector = yield from _glance(shot, linger, sensitivity)
        if detector is not None:
            yield from (detector.advance(view).saliency() for view in shot)


def _glance(
    shot: Iterator[View], linger: float, sensitivity: float
) -> Generator[Bytes, None, Detector | None]:
    seen: list[View] = []
    for view in shot:
        seen = [view] if view.jolt else [*seen, view]
        yield np.zeros_like(view.frame.pixels[0])
        seconds = view.frame.time - seen[0].frame.time
        if len(seen) >= 32 or (len(seen) >= _GLANCE_FRAMES and seconds >= _GLANCE_SECONDS):
            return Detector(survey(seen, sensitivity), seen[0], surveyed=0.0, linger=linger)
    return None


def _spells(shot: Iterator[View]) -> Iterator[Iterator[View]]:
    """Runs of frames with no sudden change of light."""
    jolts = 0

    def count(view: View) -> int:
        nonlocal jolts
        jolts += view.jolt
        return jolts

    return (spell for _, spell in groupby(shot, count))
