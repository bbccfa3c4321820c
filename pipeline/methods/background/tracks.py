"""Which regions are objects, judged from what each has done since it appeared."""

import numpy as np

from saliflow.core.video import Bools, Bytes, Size
from saliflow.pipeline.methods.background.kernels.tracks import (
    TRACK,
    adopt_leapers,
    judge_tracks,
    note_changes,
    sum_regions,
)
from saliflow.pipeline.methods.background.regions import Regions, flat
from saliflow.pipeline.methods.background.scenery import Scenery

_CLUTTER_FRAMES = 40
_FEW = 12
"""Among more regions than this, the nearest is a matter of chance."""


class Tracks:
    """The regions of the last frame. Each carries on the record of one that it overlaps, its parent."""

    def __init__(self, first: Bytes, time: float) -> None:
        size = Size(*first.shape[1:])
        self.regions = Regions(np.zeros(size, np.uint8))
        self.records = np.zeros(1, TRACK)
        self.changed = np.full(size, time)
        """When each pixel of a region last changed."""
        self._frame, self._time, self._settled = first, time, first.copy()
        self._tile = max(size) / 4
        self._clutter = np.zeros(
            (int((size.height - 1) / self._tile) + 1, int((size.width - 1) / self._tile) + 1)
        )
        self._frames = 0

    def advance(self, regions: Regions, frame: Bytes, now: float, weighed: Bytes, scenery: Scenery) -> None:
        """Take the `regions` of the next frame, which `scenery` has `weighed`."""
        records, specks = np.zeros(regions.count, TRACK), np.zeros(self._clutter.shape)
        if regions.count > 1:
            where, earlier = regions.where, self.regions.labels
            changed, weighed = self.changed.ravel(), flat(weighed)
            note_changes(
                where,
                earlier,
                flat(frame),
                flat(self._frame),
                weighed[1],
                scenery.spread[0].ravel(),
                now,
                flat(self._settled),
                changed,
            )
            sum_regions(
                where,
                regions.labels,
                earlier,
                weighed,
                scenery.unrest.ravel(),
                changed,
                now,
                scenery.size.width,
                self.records,
                records,
            )
            if len(self.records) <= _FEW:
                adopt_leapers(self.records, records)
            # Rain and snow fall everywhere, so no tile counts as calmer than the typical one.
            clutter = np.maximum(self._clutter, sorted(self._clutter.flat)[self._clutter.size // 2])
            judge_tracks(self.records, records, now - self._time, self._tile, clutter, specks)
        self._frames += 1
        self._clutter += (specks - self._clutter) / min(self._frames, _CLUTTER_FRAMES)
        self.regions, self.records, self._frame, self._time = regions, records, frame, now

    def vouch(self, chosen: Bools) -> None:
        """Take the `chosen` regions as objects, although they have not been seen to move."""
        self.records["moved"] |= chosen
        self.records["confirmed"] |= chosen

    def dismiss(self, chosen: Bools) -> None:
        self.records["confirmed"] &= ~chosen
        self.records["credit"] *= ~chosen
