"""Running the detector over each shot, with or without looking ahead."""

from collections import deque
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from saliflow.core.video import Bytes
from saliflow.pipeline.camera.registration import AT_REST, travel
from saliflow.pipeline.camera.tracking import View
from saliflow.pipeline.methods.background.anchor import steady
from saliflow.pipeline.methods.background.detector import Detector, Finding
from saliflow.pipeline.methods.background.opening import survey
from saliflow.pipeline.methods.background.scenery import Scenery
from saliflow.core.video import Size
from saliflow.pipeline.methods.background.tune import P

DEBUG = []

def subtract_background(views: Iterator[View], *, opening: int, delay: int, linger: float) -> Iterator[Bytes]:
    for _, shot in groupby(views, key=lambda view: view.shot):
        waiting = deque([next(shot)])
        while len(waiting) < opening and (view := next(shot, None)):
            waiting.append(view)
        if len(waiting) > 1:
            detector = Detector(survey(_pairs(list(waiting))), waiting[0], 3.0, linger)
        else:
            detector = Detector(Scenery(waiting[0].frame.pixels), waiting[0], 0.0, linger)
        DEBUG[:] = [detector]
        pending: deque[Finding] = deque()
        while view := waiting.popleft() if waiting else next(shot, None):
            pending.append(detector.advance(view))
            _confirm_backwards(pending)
            if len(pending) > delay:
                yield pending.popleft().saliency()
        yield from (finding.saliency() for finding in pending)


def _confirm_backwards(findings: deque[Finding]) -> None:
    for n in range(len(findings) - 1, 0, -1):
        parents = findings[n].parents[findings[n].confirmed]
        parents = parents[parents > 0]
        if findings[n - 1].confirmed[parents].all():
            break
        findings[n - 1].confirmed[parents] = True


def _pairs(views: list[View]) -> list[tuple[Bytes, Bytes]]:
    first = views[0]
    size = Size(*first.frame.pixels.shape[1:])
    inverse = np.linalg.inv(first.pose)
    def held(view):
        pose = AT_REST if view.pose is first.pose else view.pose @ inverse
        return np.require(steady(view.frame.pixels, pose, first.frame.pixels), requirements="CW")
    lag = min(3, len(views) - 1)
    picks = np.unique(np.linspace(0, len(views) - 1 - lag, P.get('ns', 17)).astype(int))
    return [(held(views[n]), held(views[n + lag])) for n in picks]
