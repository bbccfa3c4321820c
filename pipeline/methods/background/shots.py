"""Running a detector over each shot, with or without looking ahead."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from itertools import groupby, islice, takewhile
from typing import TypeVar

import numpy as np

from saliflow.core.video import Ints
from saliflow.pipeline.methods.background.detections import Detection, confirm_backwards, erase_ghosts
from saliflow.pipeline.methods.background.detector import Detector
from saliflow.pipeline.methods.background.initialising import initial_model
from saliflow.pipeline.methods.background.options import Options
from saliflow.pipeline.methods.background.pacing import PacedView

_CAUSAL_OPENING_SECONDS, _LEAST_CAUSAL_OPENING_FRAMES, _MOST_CAUSAL_OPENING_FRAMES = 0.39, 3, 32
_LEAST_RESTART_SECONDS = 2.0
_LEAST_OPENING_FRAMES = 10
"""So many frames in any light say more about the background than fewer in one light do."""

Item = TypeVar("Item")


def opening_of(items: Iterator[Item], count: int, number: Callable[[Item], int]) -> Iterator[Item]:
    """The next `count`. Where frames are left out, it ends sooner, so as not to reach much further into the video."""
    first = None
    for item in islice(items, count):
        yield item
        first = number(item) if first is None else first
        if number(item) - first > 2 * count:
            return


def detect_looking_ahead(
    views: Iterator[PacedView], options: Options, *, opening: int, delay: int
) -> Iterator[Detection]:
    """Start from the first `opening` frames of each shot, and hold each detection back for `delay` frames."""
    pending: deque[Detection] = deque()
    last_number = np.zeros(1, np.int64)
    for _, shot in groupby(views, key=lambda view: view.shot):
        for detector, view in _with_detectors(shot, options, last_number, opening):
            pending.append(detector.advance(view))
            if options.uses("look-ahead") and not view.skipped:
                confirm_backwards(pending)
                erase_ghosts(pending, detector.start)
            if len(pending) > delay:
                yield pending.popleft()
    yield from pending


def detect_at_once(views: Iterator[PacedView], options: Options) -> Iterator[Detection]:
    """Each detection before the next frame is read. Nothing is found in the first moments of a shot."""
    last_number = np.zeros(1, np.int64)
    for _, shot in groupby(views, key=lambda view: view.shot):
        yield from _detect_shot_at_once(shot, options, last_number)


def _with_detectors(
    shot: Iterator[PacedView], options: Options, last_number: Ints, opening: int
) -> Iterator[tuple[Detector, PacedView]]:
    """Each frame with its detector, which starts afresh where the light changes for good."""
    ahead: deque[PacedView] = deque()
    detector = None
    while view := ahead.popleft() if ahead else next(shot, None):
        if detector is None or view.relit:
            ahead.extend(opening_of(shot, opening - 1 - len(ahead), lambda each: each.number))
            steady = [view.clock, *(each.clock for each in takewhile(lambda each: not each.relit, ahead))]
            seconds = steady[-1] - view.clock
            if detector is None or _worth_restarting(detector, view.clock, seconds):
                later = islice(ahead, max(len(steady), _LEAST_OPENING_FRAMES) - 1)
                model = initial_model([view, *later], options)
                detector = Detector(model, view, options, last_number, known_seconds=seconds)
        yield detector, view


def _worth_restarting(detector: Detector, now: float, seconds_ahead: float) -> bool:
    """A new model forgets who is standing where, so it must have much more to go on than the old one had."""
    return seconds_ahead > _LEAST_RESTART_SECONDS and (
        seconds_ahead > 2 * (now - detector.start) or not detector.foreground.any()
    )


def _detect_shot_at_once(
    shot: Iterator[PacedView], options: Options, last_number: Ints
) -> Iterator[Detection]:
    if opening := (yield from _causal_opening(shot)):
        detector = Detector(
            initial_model(opening, options), opening[0], options, last_number, known_seconds=0.0
        )
        yield from map(detector.advance, shot)


def _causal_opening(shot: Iterator[PacedView]) -> Generator[Detection, None, list[PacedView]]:
    seen: list[PacedView] = []
    for view in shot:
        seen = [view] if view.jolt else [*seen, view]
        yield Detection.empty(view.clock, view.size)
        long_enough = view.time - seen[0].time >= _CAUSAL_OPENING_SECONDS
        if len(seen) >= (_LEAST_CAUSAL_OPENING_FRAMES if long_enough else _MOST_CAUSAL_OPENING_FRAMES):
            return seen
    return []
