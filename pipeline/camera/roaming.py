"""Telling a mounted camera, which may shake or turn slowly, from one that roams."""

from collections import deque
from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from saliflow.core.video import Floats, Size
from saliflow.pipeline.camera.poses import between, travel
from saliflow.pipeline.camera.tracking import View

_WINDOW_SECONDS = 1.0
_SETTLING_SECONDS = 2.0
_WANDERING_SECONDS = 3.0
_AS_ONE = 0.55
"""The support from which the whole picture moves as one."""
_SLOW, _FAST = 0.02, 0.08
"""Speeds, in frame widths a second."""


class Motion(IntEnum):
    REST = 0
    SHAKE = 1
    """Back and forth, or very slow."""
    TURN = 2
    """A slow pan or zoom in which the whole picture moves as one."""
    DRIFT = 3
    """As slow, but with parallax or a large subject; or nothing in the picture can be followed."""
    SWEEP = 4
    """Fast."""


class _Mark(NamedTuple):
    """What is remembered of a view. Its pixels are not, since seconds of fast video would fill the memory."""

    time: float
    pose: Floats
    support: float
    size: Size


def rate_motion(views: Iterable[View]) -> Iterator[tuple[View, Motion]]:
    """How the camera moved in the second up to each frame."""
    recent: deque[tuple[_Mark, float]] = deque()
    trail: deque[_Mark] = deque()
    cuts: deque[float] = deque(maxlen=3)
    shot = None
    for view in views:
        now = view.frame.time
        if recent and shot != view.shot:
            recent.clear()
            trail.clear()
            cuts.append(now)
        shot, mark = view.shot, _Mark(now, view.pose, view.support, view.size)
        recent.append((mark, recent[-1][1] + _distance(recent[-1][0], mark) if recent else 0.0))
        while len(recent) > 6 and now - recent[1][0].time >= _WINDOW_SECONDS:
            recent.popleft()
        trail.append(mark)
        while now - trail[0].time > _WANDERING_SECONDS:
            trail.popleft()
        lost = len(cuts) == cuts.maxlen and now - cuts[0] < _WINDOW_SECONDS
        motion = Motion.SWEEP if lost else _motion(recent)
        yield view, Motion.DRIFT if motion is Motion.SHAKE and _wanders(trail) else motion


def flag_roaming(
    rated: Iterator[tuple[View, Motion]], *, ahead: int, fps: float
) -> Iterator[tuple[View, bool]]:
    """Whether the camera roams at each frame, judged with `ahead` later frames in sight.

    A camera that has settled counts as mounted until it sweeps, and one that roams stays so while it drifts.
    """
    coming, motions = deque[View](), deque[Motion]()
    roaming, shot, since, moved = False, -1, 0.0, 0.0
    second = round(_WINDOW_SECONDS * fps) + 1
    while True:
        for view, motion in islice(rated, ahead + 1 - len(coming)):
            coming.append(view)
            motions.append(motion)
        if not coming:
            return
        view, ending = coming[0], len(coming) <= ahead
        if roaming or view.shot != shot:
            shot, since = view.shot, view.frame.time
        if motions[0] >= Motion.DRIFT:
            moved = view.frame.time
        if roaming:
            # Without later frames, only waiting tells a camera that has stopped from one that turns back.
            may_turn = not ahead and view.frame.time - moved < _WINDOW_SECONDS
            roaming = ending or may_turn or max(islice(motions, 3 * second)) >= Motion.DRIFT
        else:
            settled = view.frame.time - since >= _SETTLING_SECONDS
            roaming = max(islice(motions, second)) >= (Motion.SWEEP if settled else Motion.DRIFT)
        yield view, roaming
        coming.popleft()
        motions.popleft()


def _motion(recent: deque[tuple[_Mark, float]]) -> Motion:
    """From the marks of the last second, each with the length of the camera's path up to it."""
    (oldest, start), (last, end) = recent[0], recent[-1]
    if (end == start and last.support) or len(recent) < 5:
        return Motion.REST
    net = _distance(oldest, last)
    # Shake gets nowhere for the path that it covers.
    speed = net / max(last.time - oldest.time, _WINDOW_SECONDS) if net > 0.8 * (end - start) else 0
    if speed > _FAST:
        return Motion.SWEEP
    if speed > _SLOW:
        return (
            Motion.TURN
            if 2 * sum(each.support > _AS_ONE for each, _ in recent) >= len(recent)
            else Motion.DRIFT
        )
    if not last.support and 3 * sum(not each.support for each, _ in recent) > 2 * len(recent):
        return Motion.DRIFT
    return Motion.SHAKE if end - start > 0.01 else Motion.REST


def _wanders(trail: deque[_Mark]) -> bool:
    """Whether a path that looks like shake gets somewhere in the end, as when it follows a subject over a blur."""
    first, middle, last = trail[0], trail[len(trail) // 2], trail[-1]
    least = _SLOW * _WANDERING_SECONDS
    return (
        last.support <= _AS_ONE
        and _distance(first, last) > least
        # One jump is more likely a lorry that carried the pose off.
        and min(_distance(first, middle), _distance(middle, last)) > least / 3
        and 2 * sum(each.support > _AS_ONE for each in trail) < len(trail)
    )


def _distance(one: _Mark, other: _Mark) -> float:
    return 0.0 if one.pose is other.pose else travel(between(one.pose, other.pose), one.size) / max(one.size)
