"""Joining the tracker's pieces of tracks, with hindsight: across shards and files, cover and pauses.

The tracker starts afresh in each shard, and gives an object up after a second unseen. Its pieces are tracklets.
"""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from saliflow.core.video import Size
from saliflow.pipeline.events.objects import Box, Moment, Sighting, patience, run_of

Frames = Iterable[tuple[Moment, list[Sighting] | None]]
"""Each frame's objects; None where it was not analysed."""

_HIDDEN_SECONDS = 3.0
_PAUSE_PER_REST, _LONGEST_PAUSE_SECONDS = 10, 600.0
"""What was seen to rest may have faded into the scenery, so it is awaited this many times as long again."""
_SAMPLE_SECONDS = 0.7
"""A tracklet's velocity is taken over this long at each end. A shorter one is too uncertain to link."""
_RESTING_SIZES = 0.25
_REACH_SIZES, _REACH_SIZES_A_SECOND = 1.0, 0.7
_LIKE_COLOUR_LEVELS, _LIKE_AREA_RATIO = 14.0, 2.5


class _Sample(NamedTuple):
    time: float
    sighting: Sighting

    def velocity_to(self, later: "_Sample") -> complex:
        seconds = later.time - self.time
        return (later.sighting.box.centre - self.sighting.box.centre) / seconds if seconds else 0j


@dataclass(slots=True)
class _Tracklet:
    first: _Sample
    early: _Sample
    """A moment after it began, when its size and look are known."""
    earlier: _Sample
    late: _Sample
    """`earlier` and `late` leapfrog, so that the first is always a moment before `last_whole`."""
    last_whole: _Sample
    last: _Sample
    seat: _Sample
    """Since when it has been where it is."""

    @classmethod
    def of(cls, sample: _Sample) -> "_Tracklet":
        return cls(*[sample] * 7)

    def extend(self, sample: _Sample) -> None:
        self.last, box = sample, sample.sighting.box
        if self.early.time - self.first.time < _SAMPLE_SECONDS:
            self.early = sample
        if abs(box.centre - self.seat.sighting.box.centre) > _RESTING_SIZES * math.sqrt(box.area):
            self.seat = sample
        if sample.sighting.whole:
            self.last_whole = sample
            if sample.time - self.late.time >= _SAMPLE_SECONDS / 2:
                self.earlier, self.late = self.late, sample

    @property
    def end(self) -> _Sample:
        """Its last sure sighting. A track that ends among others had often lost its object a little before."""
        return self.last_whole if self.last.time - self.last_whole.time < _HIDDEN_SECONDS else self.last

    @property
    def awaited(self) -> float:
        """The time until which its object may turn up again."""
        rested = self.last.time - self.seat.time
        return self.end.time + min(_HIDDEN_SECONDS + _PAUSE_PER_REST * rested, _LONGEST_PAUSE_SECONDS)


class Links:
    """Which tracklets are one object's, in frames of size `source` that were analysed `step` seconds apart."""

    def __init__(self, frames: Frames, source: Size, step: float) -> None:
        self._source, self._step = source, step
        self._earlier: dict[int, int] = {}
        self._handed_over: dict[int, tuple[float, float]] = {}
        """For each tracklet that another continues, when it ends and when that one begins."""
        self._delay = _HIDDEN_SECONDS + patience(step)
        self._busy: list[tuple[float, float]] = []
        tracklets = self._gather(frames)
        for _, one, other, end in sorted([*self._across_seams(tracklets), *self._across_gaps(tracklets)]):
            if one not in self._handed_over and other not in self._earlier:
                self._earlier[other], self._handed_over[one] = one, (end, tracklets[other].first.time)
        self._numbers: dict[int, int] = {}
        for key in tracklets:
            if key in self._earlier:
                self._numbers[key] = self._numbers.get(self._earlier[key], self._earlier[key])
        self.bridged = _merged([*self._busy, *self._handed_over.values()])
        """The spans of time, in order, outside which `tracks` needs no empty frames."""

    def tracks(self, frames: Frames) -> Iterator[tuple[Moment, list[Sighting]]]:
        """The frames that have objects, with one number for each object, and its box in every frame of its life."""
        waiting: deque[tuple[Moment, list[Sighting]]] = deque()
        last: dict[int, _Sample] = {}
        for moment, found in self._renumbered(frames):
            for sighting in found or ():
                if (before := last.get(sighting.track)) and waiting[-1][0].time > before.time:
                    self._fill(waiting, before, _Sample(moment.time, sighting))
                last[sighting.track] = _Sample(moment.time, sighting)
            waiting.append((moment, found or []))
            while moment.time - waiting[0][0].time > self._delay:
                old, objects = waiting.popleft()
                for sighting in objects:
                    if last[sighting.track].time == old.time:
                        del last[sighting.track]
                if objects:
                    yield old, objects
        yield from (each for each in waiting if each[1])

    def _renumbered(self, frames: Frames) -> Frames:
        """Each tracklet under its object's number, and an object that pauses unseen held in its place."""
        paused: dict[int, tuple[Sighting, float]] = {}
        for moment, found in frames:
            if found is None:
                yield moment, None
                continue
            paused = {number: each for number, each in paused.items() if moment.time < each[1]}
            objects = [sighting for sighting, _ in paused.values()]
            for sighting in found:
                end, resumed = self._handed_over.get(sighting.track, (math.inf, math.inf))
                if moment.time <= end:
                    number = self._numbers.get(sighting.track)
                    objects.append(sighting._replace(track=number) if number else sighting)
                if moment.time == end and resumed - end > _HIDDEN_SECONDS:
                    paused[objects[-1].track] = objects[-1]._replace(movement=0.0, seen=False), resumed
            yield moment, objects

    def _fill(self, waiting: deque[tuple[Moment, list[Sighting]]], before: _Sample, after: _Sample) -> None:
        """Interpolate an object through the frames between two sightings."""
        was, now, seconds = before.sighting, after.sighting, after.time - before.time
        # Only frames that were passed over may be taken to show movement. The score keeps a peak in an analysed one.
        now = now._replace(
            movement=now.movement if seconds < 1.99 * self._step else 0.0,
            score=min(was.score, now.score),
            seen=False,
        )
        for moment, objects in reversed(waiting):
            if (share := (moment.time - before.time) / seconds) <= 0:
                return
            box = Box(*(old + share * (new - old) for old, new in zip(was.box, now.box, strict=True)))
            objects.append(now._replace(box=box, offset=was.offset + share * (now.offset - was.offset)))

    def _gather(self, frames: Frames) -> dict[int, _Tracklet]:
        """The tracklets that may be linked, in the order of their starts. Specks are forgotten as it goes."""
        tracklets: dict[int, _Tracklet] = {}
        young: deque[int] = deque()
        self._seams: list[float] = []
        run, wait = None, patience(self._step)
        for moment, found in frames:
            if found:
                self._busy[-1:] = _merged([*self._busy[-1:], (moment.time, moment.time + self._delay + wait)])
            for sighting in found or ():
                if (tracklet := tracklets.get(sighting.track)) is not None:
                    tracklet.extend(_Sample(moment.time, sighting))
                    continue
                tracklets[sighting.track] = _Tracklet.of(_Sample(moment.time, sighting))
                young.append(sighting.track)
                if run_of(sighting.track) != run:
                    self._seams += [] if run is None else [moment.time]
                    run = run_of(sighting.track)
            while (
                young
                and moment.time - (oldest := tracklets[young[0]]).first.time > _SAMPLE_SECONDS + 2 * wait
            ):
                key, at_seam = young.popleft(), self._seams and self._seams[-1] > oldest.first.time - wait
                if not (_lasts(oldest) or at_seam):
                    del tracklets[key]
        return tracklets

    def _across_seams(self, tracklets: dict[int, _Tracklet]) -> Iterator[tuple[float, int, int, float]]:
        """Links where the tracker started afresh: cost, earlier and later tracklet, and when the earlier ends."""
        wait = patience(self._step)
        by_start = [(each.first.time, key) for key, each in tracklets.items()]
        for key, one in tracklets.items():
            if (at := bisect_left(self._seams, one.last.time + 1e-9)) == len(self._seams):
                continue
            begun = by_start[
                bisect_left(by_start, (self._seams[at],)) : bisect_left(by_start, (one.last.time + wait,))
            ]
            for start, other in begun:
                expected = one.last.sighting.box.moved(
                    one.earlier.velocity_to(one.last) * (start - one.last.time)
                )
                box = tracklets[other].first.sighting.box
                distance = abs(expected.centre - box.centre) / math.sqrt(max(expected.area, box.area))
                if distance < _REACH_SIZES:
                    yield distance - _REACH_SIZES, key, other, one.last.time

    def _across_gaps(self, tracklets: dict[int, _Tracklet]) -> Iterator[tuple[float, int, int, float]]:
        """Likewise for objects that were hidden or paused. What leaves the picture is not known again."""
        lasting = {key: each for key, each in tracklets.items() if _lasts(each)}
        ending = deque(
            sorted((each.end.time, key) for key, each in lasting.items() if self._is_inside(each.end))
        )
        ended: list[int] = []
        for key, other in lasting.items():
            while ending and ending[0][0] < other.first.time:
                ended.append(ending.popleft()[1])
            ended = [each for each in ended if other.first.time <= lasting[each].awaited]
            for each in ended if self._is_inside(other.first) else ():
                if (cost := _cost(lasting[each], other)) is not None:
                    yield cost, each, key, lasting[each].end.time

    def _is_inside(self, sample: _Sample) -> bool:
        box = sample.sighting.box
        return min(box.left, box.top, self._source.width - box.right, self._source.height - box.bottom) >= 1


def _merged(spans: list[tuple[float, float]]) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def _lasts(tracklet: _Tracklet) -> bool:
    return tracklet.last.time - tracklet.first.time >= _SAMPLE_SECONDS


def _cost(one: _Tracklet, other: _Tracklet) -> float | None:
    """How badly `other` fits as the sequel of `one`, in place, size and colour; None if any of them rules it out."""
    was, now = one.end.sighting, other.early.sighting
    seconds, shift = other.first.time - one.end.time, other.first.sighting.box.centre - was.box.centre
    if seconds > _HIDDEN_SECONDS:
        miss, reach = abs(shift), _REACH_SIZES
    else:
        velocity = (one.earlier.velocity_to(one.end) + other.first.velocity_to(other.early)) / 2
        miss, reach = abs(shift - velocity * seconds), _REACH_SIZES + _REACH_SIZES_A_SECOND * seconds
    if (distance := miss / math.sqrt(max(was.box.area, now.box.area)) / reach) > 1:
        return None
    growth = abs(math.log(now.box.area / was.box.area, _LIKE_AREA_RATIO))
    colour = float(np.abs(was.band_colours() - now.band_colours()).mean()) / _LIKE_COLOUR_LEVELS
    return distance + growth + colour if max(growth, colour) <= 1 else None
