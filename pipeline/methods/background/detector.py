"""Finding the objects in one frame after another, and keeping the scenery up to date."""

import cv2
import numpy as np

from saliflow.core.video import Bytes
from saliflow.pipeline.camera.poses import AT_REST, beyond, carry, invert
from saliflow.pipeline.camera.tracking import View
from saliflow.pipeline.methods.background.anchor import Anchor, carry_frame
from saliflow.pipeline.methods.background.findings import Finding, Ghosts
from saliflow.pipeline.methods.background.regions import Outlines, Regions, above_level, grow, solidify
from saliflow.pipeline.methods.background.scenery import Scenery
from saliflow.pipeline.methods.background.tracks import Tracks

_UPKEEP_SECONDS = 0.19
_MEMORY_SECONDS = 4.0


class Detector:
    """The state of one shot. `scenery` was worked out from `surveyed` seconds of it."""

    def __init__(self, scenery: Scenery, first: View, *, surveyed: float, linger: float) -> None:
        self.scenery, self.anchor = scenery, Anchor(first)
        self.tracks = Tracks(carry_frame(first.frame.pixels, AT_REST), first.frame.time)
        self.hidden: Bytes = np.zeros(scenery.size, np.uint8)
        """Where objects hid the scenery in the last frame."""
        self.start = self._kept = first.frame.time
        self._surveyed, self._linger = surveyed, linger
        self._leaps, self._upkeeps = 0.0, 0

    def advance(self, view: View) -> Finding:
        scenery, tracks, now = self.scenery, self.tracks, view.frame.time
        upkeep = now - self._kept >= _UPKEEP_SECONDS

        self.anchor.locate(view, scenery.plate)
        if self.anchor.adrift():
            self._move_to(view.frame.pixels)
        to_plate = invert(self.anchor.pose)
        frame, unseen = carry_frame(view.frame.pixels, to_plate), beyond(to_plate, scenery.size)

        scenery.compare(frame, self.hidden, unseen, measure_light=upkeep or view.jolt or now == self.start)
        weighed = scenery.weigh()
        if self._outdated(weighed[0], jolt=view.jolt and now > self.start):
            scenery.relight(frame, grow(self.hidden, 2) | unseen)
            scenery.compare(frame, self.hidden, unseen, measure_light=False)
            weighed = scenery.weigh()

        evidence = solidify(weighed[0], weighed[1])
        tracks.advance(Regions(above_level(evidence)), frame, now, weighed, scenery)
        ghosts = None
        if tracks.regions.count > 1:
            self._inspect(frame, now, upkeep=upkeep)
            ghosts = self._lay_ghosts(frame, now) if upkeep else None
        self.hidden = grow(tracks.regions.select(tracks.records["confirmed"]))
        if upkeep:
            self._learn(unseen, now)
        return Finding(now, evidence, tracks.regions, tracks.records, self.anchor.pose, ghosts)

    def _outdated(self, evidence: Bytes, *, jolt: bool) -> bool:
        """Whether the plate has stopped fitting: over half the frame, or anywhere much after a jolt of the light."""
        odd, limit = above_level(evidence), evidence.size * (0.01 if jolt else 0.5)
        if cv2.countNonZero(odd) <= limit:
            return False
        if cv2.countNonZero(self.hidden) > 0.85 * odd.size:
            self.hidden = np.zeros_like(odd)
        return cv2.countNonZero(cv2.subtract(odd, grow(self.hidden, 2))) > limit

    def _inspect(self, frame: Bytes, now: float, *, upkeep: bool) -> None:
        """Look at the outlines of the regions, when one is new and at each upkeep."""
        tracks, records, area = self.tracks, self.tracks.records, self.scenery.size.area
        sudden = records["fresh"] & ~records["moved"] & (records["area"] > 0.005 * area)
        self._leaps *= 0.98
        if not upkeep and not np.count_nonzero(sudden | records["novel"]):
            return
        outlines = Outlines(tracks.regions, tracks.regions.mask, frame, self.scenery.residual)
        solid = outlines.solid()
        sudden &= solid
        # In time-lapse video objects appear out of nowhere again and again, and are never seen to move.
        if self._leaps > 1 or now == self.start:
            tracks.vouch(sudden & (records["strength"] > 2.5 * records["area"]))
        self._leaps += sudden.any()
        # Scenery that was put back a little out of place looks sheer too.
        tracks.dismiss(outlines.soft() | (outlines.sheer() & self.anchor.shaken(now)))
        if upkeep:
            arrived = records["travelled"] & outlines.plausible()
            lasting = records["moved"] & (solid | arrived | (records["area"] > 0.01 * area))
            stale = records["idle"] > np.where(lasting, self._linger, 0.5)
            # Under shake a flaw in the plate never looks idle, but it gets nowhere and has no outline of its own.
            flawed = records["confirmed"] & ~records["travelled"] & ~outlines.plausible()
            self._absorb(tracks.regions.select(stale | (flawed & self.anchor.shaken(now))))

    def _lay_ghosts(self, frame: Bytes, now: float) -> Ghosts | None:
        """Absorb the resting parts of regions that are no objects. A ghost may still touch what has left it."""
        mask = self.tracks.regions.mask
        parts = Regions(cv2.medianBlur(cv2.bitwise_and(mask, self._resting(now - 0.3)), 3))
        if parts.count == 1:
            return None
        outlines = Outlines(parts, mask, frame, self.scenery.residual)
        ghosts = parts.select(outlines.ghostly() | outlines.soft() | (outlines.sheer() & ~outlines.solid()))
        if not cv2.countNonZero(ghosts):
            return None
        self._absorb(ghosts)
        where = np.flatnonzero(grow(ghosts) > 0)
        return Ghosts(where, self.tracks.changed.ravel()[where])

    def _absorb(self, stale: Bytes) -> None:
        if cv2.countNonZero(stale):
            self.scenery.absorb(grow(stale, 2) & ~self.tracks.regions.mask | grow(stale))

    def _resting(self, since: float) -> Bytes:
        return (self.tracks.changed < since) * np.uint8(255)

    def _learn(self, unseen: Bytes, now: float) -> None:
        # What keeps changing without getting anywhere, as a bush in a gust does, widens the spread.
        records, regions = self.tracks.records, self.tracks.regions
        guarded = self.hidden
        if np.count_nonzero(staying := records["confirmed"] & ~records["travelled"]):
            guarded = guarded & ~grow(regions.select(staying) & ~self._resting(now - 0.2))
        if np.count_nonzero(passing := records["travelled"] & ~records["confirmed"]):
            guarded = guarded | grow(regions.select(passing))
        rate = (now - self._kept) / min(self._surveyed + now - self.start, _MEMORY_SECONDS)
        self.scenery.learn(self.hidden, guarded | unseen, min(rate, 0.25))
        self._kept, self._upkeeps = now, self._upkeeps + 1
        if self._upkeeps % 4 == 0:
            self.scenery.gauge()

    def _move_to(self, frame: Bytes) -> None:
        """Carry the scenery to where the camera now points. What comes into view is taken from `frame`."""
        scenery, pose = self.scenery, self.anchor.pose
        new = beyond(pose, scenery.size) > 0
        for known, seen in zip(scenery.plate, frame, strict=True):
            known[:] = np.where(new, seen, carry(known, pose, cv2.INTER_CUBIC))
        for plane in (*scenery.spread, scenery.unrest, self.hidden):
            plane[:] = carry(plane, pose)
        self.anchor.drop()
