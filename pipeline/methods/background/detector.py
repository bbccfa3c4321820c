"""Finding the objects in one frame after another, and keeping the scenery up to date."""

from dataclasses import dataclass

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats
from saliflow.pipeline.camera.poses import AT_REST, beyond, carry, invert
from saliflow.pipeline.camera.tracking import View
from saliflow.pipeline.methods.background.anchor import Anchor, carry_frame
from saliflow.pipeline.methods.background.regions import Outlines, Regions, above_level, fill_holes, grow, solidify
from saliflow.pipeline.methods.background.scenery import Scenery
from saliflow.pipeline.methods.background.tracks import Tracks
from saliflow.pipeline.methods.background.tune import P

_UPKEEP_SECONDS = 0.19
_MEMORY_SECONDS = 4.0


@dataclass(frozen=True, slots=True)
class Finding:
    """One frame's regions. Later frames may still confirm more of them."""

    evidence: Bytes
    regions: Regions
    records: Floats
    pose: Floats

    def saliency(self) -> Bytes:
        """Twice the evidence on and beside objects, and 0 everywhere else."""
        if not np.count_nonzero(self.records["confirmed"]):
            return np.zeros(self.evidence.shape, np.uint8)
        objects = self.regions.select(self.records["confirmed"])
        saliency = cv2.add(self.evidence, self.evidence) & grow(objects)
        fill_holes(saliency, objects, self.evidence)
        return carry(saliency, self.pose)


class Detector:
    def __init__(self, scenery: Scenery, first: View, *, surveyed: float, linger: float) -> None:
        """`scenery` was worked out from `surveyed` seconds of video."""
        self.scenery, self.linger = scenery, linger
        self.anchor = Anchor(first)
        self.tracks = Tracks(carry_frame(first.frame.pixels, AT_REST), first.frame.time)
        self.hidden = np.zeros(scenery.size, np.uint8)
        self.start = self._kept = first.frame.time
        self._surveyed, self._leaps, self._upkeeps = surveyed, 0.0, 0

    def advance(self, view: View) -> Finding:
        scenery, tracks, now = self.scenery, self.tracks, view.frame.time
        self.anchor.locate(view, scenery.plate)
        if self.anchor.adrift():
            self._move_to(view.frame.pixels)
        to_plate = invert(self.anchor.pose)
        frame, unseen = carry_frame(view.frame.pixels, to_plate), beyond(to_plate, scenery.size)
        upkeep = now - self._kept >= P['tick'] - .01

        scenery.compare(frame, self.hidden, unseen, measure_light=upkeep or now == self.start)
        weighed = scenery.weigh()
        if (view.jolt and now > self.start) or self._upset(weighed[0]):
            scenery.relight(frame, grow(self.hidden, 2) | unseen)
            scenery.compare(frame, self.hidden, unseen, measure_light=False)
            weighed = scenery.weigh()
        evidence = solidify(weighed[0], weighed[1])
        tracks.advance(Regions(above_level(evidence)), frame, now, weighed, scenery)
        if tracks.regions.count > 1:
            self._inspect(frame, now, upkeep)
        self.hidden = grow(tracks.regions.select(tracks.records["confirmed"]))
        if upkeep:
            self._learn(unseen, now)
        return Finding(evidence, tracks.regions, tracks.records, self.anchor.pose)

    def _upset(self, evidence: Bytes) -> bool:
        """Whether the plate has stopped fitting all over the frame, which no object brings about."""
        odd = above_level(evidence)
        if cv2.countNonZero(odd) < 0.5 * odd.size:
            return False
        if cv2.countNonZero(self.hidden) > 0.85 * odd.size:
            self.hidden = np.zeros_like(odd)
        return cv2.countNonZero(odd & ~self.hidden) > 0.5 * odd.size

    def _inspect(self, frame: Bytes, now: float, upkeep: bool) -> None:
        """Look at the outlines of regions when one is new, and at each upkeep."""
        tracks, records, area = self.tracks, self.tracks.records, self.scenery.size.area
        sudden = records["fresh"] & ~records["moved"] & (records["area"] > 0.004 * area)
        self._leaps *= 0.98
        if not upkeep and not np.count_nonzero(sudden | records["novel"]):
            return
        outlines = Outlines(tracks.regions, tracks.regions.mask, frame, self.scenery.residual)
        solid = outlines.solid()
        # In time-lapse video objects appear out of nowhere again and again, and are never seen to move.
        if self._leaps > 1 or now == self.start:
            tracks.vouch(sudden & solid)
        self._leaps += (sudden & solid).any()
        tracks.dismiss(outlines.sheer())
        if upkeep:
            lasting = records["moved"] & (solid | (records["area"] > 0.002 * area))
            self._absorb(tracks.regions.select(records["idle"] > np.where(lasting, self.linger, 0.5)) | self._ghosts(frame, now))

    def _ghosts(self, frame: Bytes, now: float) -> Bytes:
        """Resting parts of regions that are not objects. One may still touch the object that has left it."""
        mask = self.tracks.regions.mask
        parts = Regions(cv2.medianBlur(mask & self._resting(now - P['rest']), 3))
        if parts.count == 1:
            return parts.mask
        outlines = Outlines(parts, mask, frame, self.scenery.residual)
        return parts.select(outlines.ghostly() | outlines.sheer())

    def _absorb(self, stale: Bytes) -> None:
        if cv2.countNonZero(stale):
            self.scenery.absorb(grow(stale, 2) & ~self.tracks.regions.mask | grow(stale))

    def _resting(self, since: float) -> Bytes:
        return cv2.compare(self.tracks.changed, since, cv2.CMP_LT)

    def _learn(self, unseen: Bytes, now: float) -> None:
        # What keeps changing without getting anywhere, as a bush in a gust does, widens the spread.
        records = self.tracks.records
        guarded = self.hidden
        if np.count_nonzero(staying := records["confirmed"] & ~records["travelled"]):
            guarded = guarded & ~grow(self.tracks.regions.select(staying) & ~self._resting(now - P['calm']))
        rate = (now - self._kept) / min(self._surveyed + now - self.start, P['follow'])
        self.scenery.learn(self.hidden, guarded | unseen, min(rate, P.get('maxrate', .25)))
        self._kept, self._upkeeps = now, self._upkeeps + 1
        if self._upkeeps % 4 == 0:
            self.scenery.gauge()

    def _move_to(self, frame: Bytes) -> None:
        """Carry the scenery to where the camera now points. What comes into view is taken from `frame`."""
        scenery, pose = self.scenery, self.anchor.pose
        new = beyond(pose, scenery.size) > 0
        for known, seen in zip(scenery.plate, frame, strict=True):
            known[:] = np.where(new, seen, carry(known, pose, cv2.INTER_CUBIC))
        for plane in (*scenery.spread, self.hidden):
            plane[:] = carry(plane, pose)
        self.anchor.drop()
