"""Which frames a quick search decodes: keyframes, and all the frames around those that show something.

The method gets both, as it would a recording that slows to a time-lapse whenever the scene is empty.
"""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from saliflow.core.video import Bools, Bytes, Floats, Frame, Ints, Skimmable
from saliflow.pipeline.events.scouting import Scout, Sign

CLOSEST_LOOKS_SECONDS, LONGEST_UNSEEN_SECONDS = 0.4, 4.25
"""Closer keyframes are not all looked at. Between keyframes that are further apart, everything is decoded."""
_MARGIN_SECONDS = 1.5
_SHORTEST_SKIP_SECONDS = 7.5
"""Less saves little, and what was there just before and after is more likely hidden than gone."""
_PATIENCE_SHARE, _MOST_PATIENCE_SECONDS = 0.25, 6.0
"""What has been about for long may be hidden for a while, so decoding goes on for this share of its stay."""
_SAMPLES = 7
"""The keyframes from which the scenery is first learned."""
_PHASES, _NEIGHBOURS = 4, 15
_SWELL_RATIO, _SWELL_DEVIATIONS, _SWELL_BYTES = 1.3, 6, 30


def skim(
    video: Skimmable, stretch: range, to_ycc: Callable[[Bytes], Bytes], sensitivity: float
) -> Iterator[Frame]:
    """A frame for each position of the stretch. Those that are not decoded are marked `unseen`."""
    looks = looks_among(video.keyframes, video.times, stretch)
    if len(looks) <= _SAMPLES or (wanted := _wanted_anyway(video, looks)).all():
        yield from video.read(stretch.start, stretch.stop)
        return
    samples = islice(_keyframes(video, looks, np.s_[1:]), _SAMPLES)
    scout = Scout([replace(each, pixels=to_ycc(each.pixels)) for each in samples], sensitivity)
    yield from video.read(stretch.start, looks[0])
    yield from _Skim(video, looks, wanted, lambda each: scout.judge(to_ycc(each.pixels), each.time))
    yield from video.read(looks[-1], stretch.stop)


def looks_among(keyframes: Ints, times: Floats, stretch: range, apart: float = CLOSEST_LOOKS_SECONDS) -> Ints:
    looks: list[int] = []
    for position in keyframes[slice(*np.searchsorted(keyframes, [stretch.start, stretch.stop]))].tolist():
        if not looks or times[position] - times[looks[-1]] >= apart - 1e-6:
            looks.append(position)
    return np.array(looks, np.int64)


def swollen(sizes: Ints, looks: Ints) -> Bools:
    """For each interval between looks, whether its packets are larger than those of its neighbours.

    The packets just after a keyframe are often large, so each quarter of an interval is compared with its like.
    """
    edges = np.linspace(looks[:-1] + 1, looks[1:], _PHASES + 1, axis=1).astype(int) - looks[0]
    totals = np.append(0, np.cumsum(sizes[looks[0] : looks[-1]], dtype=np.int64))
    means = np.diff(totals[edges]) / np.maximum(np.diff(edges), 1)
    padded = np.pad(means, ((_NEIGHBOURS, _NEIGHBOURS), (0, 0)), "reflect")
    nearby = sliding_window_view(padded, 2 * _NEIGHBOURS + 1, axis=0)
    usual = np.median(nearby, axis=2)
    deviation = np.median(np.abs(nearby - usual[..., None]), axis=2)
    return (means > _SWELL_RATIO * usual + _SWELL_DEVIATIONS * deviation + _SWELL_BYTES).any(axis=1)


def _wanted_anyway(video: Skimmable, looks: Ints) -> Bools:
    """The intervals that are decoded whatever their keyframes show."""
    far_apart = (np.diff(video.times[looks]) > LONGEST_UNSEEN_SECONDS) & (np.diff(looks) > 1)
    return far_apart | swollen(video.sizes, looks)


def _keyframes(video: Skimmable, looks: Ints, chosen: slice | Ints) -> Iterator[Frame]:
    """Looks that are far apart are all taken in the end, whatever they show."""
    return video.read_keyframes(looks[chosen], np.diff(video.times[looks]).min() >= _MARGIN_SECONDS)


class _Skim:
    """The frames from the first look up to the last. A look is named by its place in `looks`."""

    def __init__(self, video: Skimmable, looks: Ints, wanted: Bools, judge: Callable[[Frame], Sign]) -> None:
        self._video, self._looks, self._wanted, self._judge = video, looks, [*wanted, False], judge
        self._times, self._last = video.times[looks], len(looks) - 1
        self._signs: dict[int, Sign] = {}
        self._sparse = looks_among(np.arange(len(looks)), self._times, range(len(looks)), _MARGIN_SECONDS)

    def __iter__(self) -> Iterator[Frame]:
        look = 0
        while look < self._last:
            first, clear = yield from self._hop(look)
            look = self._end_of_activity(clear)
            yield from self._video.read(self._looks[first], self._looks[look])

    def _hop(self, first: int) -> Generator[Frame, None, tuple[int, int]]:
        """Keyframes alone. Returns the look from which to decode in full, and the one that showed something."""
        held: dict[int, Frame] = {}
        worthwhile, clear, start = self._times[first] + _SHORTEST_SKIP_SECONDS, self._last, self._last
        for look, keyframe in enumerate(_keyframes(self._video, self._looks, np.s_[first:]), first):
            held[look] = keyframe
            if self._sign(look, keyframe) is Sign.CLEAR:
                clear, start = look, self._before(look)
                start = self._before(start) if self._signs.get(start) is Sign.FAINT else start
                break
            settled = self._before(self._before(look))
            while first < settled and self._times[settled] >= worthwhile:
                yield from self._unseen_after(first, held.pop(first))
                first += 1
        start = max(first, start) if self._times[start] >= worthwhile else first
        for each in range(first, start):
            yield from self._unseen_after(each, held[each])
        return start, clear

    def _end_of_activity(self, clear: int) -> int:
        """The look from which enough may be empty to skip. Few are taken for that, as most are decoded again."""
        until, arrival, later = self._after(clear), self._times[clear], self._sparse[self._sparse > clear]
        for look, keyframe in zip(later.tolist(), _keyframes(self._video, self._looks, later), strict=True):
            if (sign := self._sign(look, keyframe)) is Sign.CLEAR:
                patience = min(_PATIENCE_SHARE * (keyframe.time - arrival), _MOST_PATIENCE_SECONDS)
                clear, until = look, max(until, self._after(look, patience))
            elif sign is Sign.FAINT and look <= self._after(clear):
                until = max(until, self._after(look))
            if keyframe.time >= self._times[until] + _SHORTEST_SKIP_SECONDS:
                return until
        return self._last

    def _sign(self, look: int, keyframe: Frame) -> Sign:
        if look not in self._signs:
            sign = self._judge(keyframe)
            self._signs[look] = Sign.CLEAR if keyframe.damaged or self._wanted[look] else sign
        return self._signs[look]

    def _before(self, look: int) -> int:
        return max(0, int(np.searchsorted(self._times, self._times[look] - _MARGIN_SECONDS, "right")) - 1)

    def _after(self, look: int, patience: float = 0.0) -> int:
        time = self._times[look] + _MARGIN_SECONDS + patience
        return min(self._last, int(np.searchsorted(self._times, time)))

    def _unseen_after(self, look: int, keyframe: Frame) -> Iterator[Frame]:
        yield keyframe
        times = self._video.times[self._looks[look] + 1 : self._looks[look + 1]].tolist()
        for index, time in enumerate(times, keyframe.index + 1):
            yield Frame(index, time, keyframe.pixels, repeated=True, unseen=True)
