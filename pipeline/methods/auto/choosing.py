"""Which model serves which frames."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, tee
from operator import itemgetter
from typing import TypeVar

import cv2
import numpy as np

from saliflow.core.pixels import resize
from saliflow.core.stage import Row
from saliflow.core.video import Bytes, Frame, VideoInfo
from saliflow.pipeline.camera.movement import Movement, classify_movement, flag_moving
from saliflow.pipeline.camera.tracking import View, track_camera
from saliflow.pipeline.methods.auto import verdicts
from saliflow.pipeline.methods.auto.method import Auto, Model
from saliflow.pipeline.methods.background.shots import opening_of
from saliflow.pipeline.methods.flow.stages import FlowFrame, measure_motion

MOST_CLIP_FRAMES = 360
FLOW_TRIAL_FRAMES, BACKGROUND_TRIAL_FRAMES = 64, 24
"""How many maps of each are compared with those of `surround`."""
SURROUND_TERM_FRAMES = 384
"""After so many frames `flow` is tried again, since `surround` may overlook a large, plain subject."""
SPILL_RATIO, FLOOD_RATIO = 1.3, 2.2
"""The area that a model lights, as a multiple of that of the subject of `surround`."""
MISSED_SHARE, PARTIAL_SHARE = 0.3, 0.8
"""Of the brightest part of that subject. A model that lights less has missed it, or has found only part."""
LEAST_FLOW_FPS = 5
"""At lower rates, subjects move too far between frames for optical flow."""

FlowMap = tuple[FlowFrame, Bytes]
Item = TypeVar("Item")


def choose_and_run(auto: Auto, frames: Iterator[Frame], info: VideoInfo) -> Iterator[Row]:
    classified, ahead = classify_movement(track_camera(frames)), auto.frames_ahead(info)
    # No more than `background` reads in any case before its first map.
    opening = max(ahead, min(round(auto.opening * info.fps), MOST_CLIP_FRAMES)) if ahead else 0
    start = deque(opening_of(classified, opening, lambda each: each[0].frame.index))
    whole_clip = 0 < len(start) < opening and start[-1][0].shot == 0 and _suits_flow(start, info)
    if whole_clip and len(start) < ahead and max(movement for _, movement in start) >= Movement.TURN:
        yield from _marked(_by_motion(auto, (view for view, _ in start)), travelling=True)
    elif whole_clip and not any(moving for _, moving in flag_moving(iter(start), ahead=ahead, fps=info.fps)):
        yield from _marked(_mounted_clip(auto, start, info), travelling=False)
    else:
        classified = chain(_drained(start), classified)
        for moving, stretch in groupby(flag_moving(classified, ahead=ahead, fps=info.fps), key=itemgetter(1)):
            views = (view for view, _ in stretch)
            rows = _by_motion(auto, views) if moving else _by_background(auto, views, info)
            yield from _marked(rows, travelling=moving)


def _suits_flow(clip: Sequence[tuple[View, Movement]], info: VideoInfo) -> bool:
    """Not at a low rate, nor with frames left out, as in a quick search."""
    return info.fps >= LEAST_FLOW_FPS and clip[-1][0].frame.index - clip[0][0].frame.index < len(clip)


def _marked(rows: Iterable[Row], *, travelling: bool) -> Iterator[Row]:
    return ({**row, "travelling": travelling} for row in rows)


def _by_background(auto: Auto, views: Iterable[View], info: VideoInfo) -> Iterator[Row]:
    return ({**row, "model": Model.BACKGROUND} for row in auto.background.maps_of_views(iter(views), info))


def _by_motion(auto: Auto, views: Iterable[View]) -> Iterator[Row]:
    """The rows of `flow`, unless its first maps show that it takes a restless background for the subject."""
    measured = measure_motion(view.frame for view in views)
    if auto.causal:
        yield from _rows(auto.flow.objects(measured), Model.FLOW)
        return
    unserved = deque(islice(measured, 1))

    def from_first_unserved() -> Iterator[FlowFrame]:
        yield from list(unserved)
        for view in measured:
            unserved.append(view)
            yield view

    # Both models read ahead, so frames stay unserved until the stretch is over.
    while unserved:
        model, maps = _compare(auto, from_first_unserved())
        for row in _rows(islice(maps, None if model is Model.FLOW else SURROUND_TERM_FRAMES), model):
            unserved.popleft()
            yield row


def _compare(auto: Auto, measured: Iterator[FlowFrame]) -> tuple[Model, Iterator[FlowMap]]:
    one, other = tee(measured)
    flow_trial, flow = _peek(auto.flow.objects(one))
    surround_trial, surround = _peek(auto.surround.objects(other))
    maps, reference = (np.array([each for _, each in trial]) for trial in (flow_trial, surround_trial))
    if _has_failed(maps, reference) or verdicts.is_shapeless(flow_trial):
        return Model.SURROUND, surround
    if verdicts.lit_ratio(maps, reference) > SPILL_RATIO:
        pairs = zip(flow, surround, strict=True)
        return Model.SURROUND, ((view, _geometric_mean(a, b)) for (view, a), (_, b) in pairs)
    return Model.FLOW, flow


def _has_failed(maps: Bytes, reference: Bytes) -> bool:
    floods = verdicts.lit_ratio(maps, reference) > FLOOD_RATIO
    return floods or verdicts.covered_share(maps, reference) < MISSED_SHARE


def _peek(stream: Iterator[FlowMap]) -> tuple[list[FlowMap], Iterator[FlowMap]]:
    """The first maps, and the whole stream."""
    trial = list(islice(stream, FLOW_TRIAL_FRAMES))
    return trial, chain(_drained(deque(trial)), stream)


def _drained(items: deque[Item]) -> Iterator[Item]:
    """Each item in turn, which is then forgotten."""
    return (items.popleft() for _ in range(len(items)))


def _geometric_mean(one: Bytes, other: Bytes) -> Bytes:
    return cv2.convertScaleAbs(cv2.sqrt(one.astype(np.float32) * other))


def _rows(maps: Iterable[FlowMap], model: Model) -> Iterator[Row]:
    return ({"saliency": resize(saliency, view.size), "model": model} for view, saliency in maps)


def _mounted_clip(auto: Auto, clip: Sequence[tuple[View, Movement]], info: VideoInfo) -> Iterable[Row]:
    """Rows for a clip so short that it may never show the background behind its subject."""
    views, movements = zip(*clip, strict=True)
    rows = list(_by_background(auto, views, info))
    maps = np.array([row["saliency"] for row in rows])
    unsteady = 2 * movements.count(Movement.SHAKE) > len(movements)
    # A subject must be there throughout, since shake alone or a passer-by is better left to `background`.
    if (
        len(views) < auto.frames_ahead(info)
        and verdicts.found_throughout(maps)
        and (unsteady or verdicts.stays_in_place(maps))
    ):
        moving = list(_by_motion(auto, views))
        if verdicts.found_throughout(np.array([row["saliency"] for row in moving])):
            return moving

    restless = verdicts.is_restless(views)
    if not restless and not verdicts.leaves_change_unexplained(views, maps):
        return rows

    def by_surround(part: slice) -> Iterator[Row]:
        return auto.surround.maps((view.frame for view in views[part]), info)

    first = max(0, (len(views) - BACKGROUND_TRIAL_FRAMES) // 2)
    middle = slice(first, first + BACKGROUND_TRIAL_FRAMES)
    trial = np.array([row["saliency"] for row in by_surround(middle)])
    if restless and _has_failed(maps[middle], trial):
        return ({**row, "model": Model.SURROUND} for row in by_surround(slice(None)))
    if verdicts.covered_share(maps[middle], trial) < PARTIAL_SHARE:
        return (
            {"saliency": cv2.max(row["saliency"], found), "model": Model.SURROUND}
            for row, found in zip(by_surround(slice(None)), maps, strict=True)
        )
    return rows
