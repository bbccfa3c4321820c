"""Telling a mounted camera, which may shake or turn slowly, from one that roams."""

from collections import deque
from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import islice

from saliflow.core.video import Size
from saliflow.pipeline.camera.poses import between, travel
from saliflow.pipeline.camera.tracking import View

_WINDOW_SECONDS = 1.0
_SETTLING_SECONDS = 2.0
_DRIFT, _SWEEP = 0.02, 0.08
"""Speeds, in frame widths a second."""


class Motion(IntEnum):
    REST = 0
    SHAKE = 1
    DRIFT = 2
    SWEEP = 3


def rate_motion(views: Iterable[View]) -> Iterator[tuple[View, Motion]]:
    """How the camera moved in the second up to each frame."""
    recent: deque[tuple[View, float]] = deque()
    cuts: deque[float] = deque(maxlen=3)
    for view in views:
        now, size = view.frame.time, view.size
        if recent and recent[-1][0].shot != view.shot:
            recent.clear()
            cuts.append(now)
        path = recent[-1][1] + _distance(recent[-1][0], view, size) if recent else 0.0
        recent.append((view, path))
        while len(recent) > 6 and now - recent[1][0].frame.time >= _WINDOW_SECONDS:
            recent.popleft()
        oldest, path = recent[0][0], path - recent[0][1]
        net = _distance(oldest, view, size)
        # Shake goes back and forth, so it gets nowhere for the path that it covers.
        speed = (
            net / max(now - oldest.frame.time, _WINDOW_SECONDS) if len(recent) > 4 and net > 0.8 * path else 0
        )
        unsure = 0 if view.sure else sum(not earlier.sure for earlier, _ in recent)
        if speed > _SWEEP or (len(cuts) == cuts.maxlen and now - cuts[0] < _WINDOW_SECONDS):
            yield view, Motion.SWEEP
        elif speed > _DRIFT or unsure > max(0.6 * len(recent), 4):
            yield view, Motion.DRIFT
        else:
            yield view, Motion.SHAKE if path > 0.01 else Motion.REST


def flag_roaming(views: Iterable[View], *, ahead: int, fps: float) -> Iterator[tuple[View, bool]]:
    """Whether the camera roams at each frame, judged with `ahead` later frames in sight.

    A camera that has settled counts as mounted until it sweeps; one that roams, until it no longer drifts.
    """
    rated = rate_motion(views)
    coming, motions = deque[View](), deque[Motion]()
    roaming, shot, since = False, -1, 0.0
    second = round(_WINDOW_SECONDS * fps) + 1
    while True:
        for view, motion in islice(rated, ahead + 1 - len(coming)):
            coming.append(view)
            motions.append(motion)
        if not coming:
            return
        view, ending = coming[0], len(coming) <= ahead
        if view.shot != shot:
            since = view.frame.time
            # A short clip from an unsteady camera leaves no time to learn the scenery.
            roaming |= shot < 0 and ending and 2 * motions.count(Motion.REST) < len(motions)
            shot = view.shot
        settled = view.frame.time - since >= _SETTLING_SECONDS
        if roaming:
            since = view.frame.time
            roaming = ending or max(islice(motions, 3 * second)) >= Motion.DRIFT
        else:
            roaming = max(islice(motions, second)) >= (Motion.SWEEP if settled else Motion.DRIFT)
        yield view, roaming
        coming.popleft()
        motions.popleft()


def _distance(one: View, other: View, size: Size) -> float:
    return travel(between(one.pose, other.pose), size) / max(size)
