"""Finding the objects in one frame after another, and keeping the background model up to date."""

import cv2
import numpy as np

from saliflow.core.video import Bytes, Ints
from saliflow.pipeline.camera.poses import AT_REST, beyond, invert
from saliflow.pipeline.methods.background.confirming import Vetting
from saliflow.pipeline.methods.background.detections import Detection, Ghosts
from saliflow.pipeline.methods.background.kernels.filters import clean
from saliflow.pipeline.methods.background.model import BackgroundModel
from saliflow.pipeline.methods.background.options import Options
from saliflow.pipeline.methods.background.outlines import Outlines
from saliflow.pipeline.methods.background.pacing import PacedView
from saliflow.pipeline.methods.background.regions import Regions, above_level, grow
from saliflow.pipeline.methods.background.stabilising import Stabiliser, carry_frame
from saliflow.pipeline.methods.background.tracks import Tracks

# Seconds here are on the model's clock.
_UPDATE_SECONDS = 0.235
"""The model learns, and all outlines are looked at, this often."""
_SPARSE_SECONDS = 0.19
_LONE_PIXELS = 40
_MEMORY_SECONDS, _MOST_LEARNING_RATE = 4.0, 0.25
_LIGHT_UPDATES, _REFRESH_UPDATES = 2, 4
"""Light and shadows are measured, and what changes slowly is refreshed, once in so many updates."""
_GHOST_REST_SECONDS = 0.3

# Shares of the frame's area.
_OUTDATED_SHARE, _OUTDATED_SHARE_AFTER_JOLT = 0.5, 0.01
_MOST_FOREGROUND_SHARE = 0.85


class Detector:
    """The state of one shot. `model` comes from `known_seconds` of it, and tracks count on from `last_number`."""

    def __init__(
        self,
        model: BackgroundModel,
        first: PacedView,
        options: Options,
        last_number: Ints,
        *,
        known_seconds: float,
    ) -> None:
        self.model, self.options = model, options
        self.stabiliser = Stabiliser(first)
        self.tracks = Tracks(carry_frame(first.pixels, AT_REST), first.clock, last_number)
        self.vetting = Vetting(model.size, options)
        self._nowhere = np.zeros(model.size, np.uint8)
        self.foreground: Bytes = self._nowhere
        """Where objects hid the background in the last frame."""
        self.start = self._updated = first.clock
        self._known_seconds, self._updates = known_seconds, 0
        self._last = Detection.empty(first.clock, model.size)

    def advance(self, view: PacedView) -> Detection:
        if view.skipped:
            return self._last
        tracks, options, now = self.tracks, self.options, view.clock
        update = now - self._updated >= _UPDATE_SECONDS or (self._sparse(view) and now > self._updated)

        frame, unseen = self._stabilise(view)
        evidence, contrast = weighed = self._weigh(view, frame, unseen, update=update)
        evidence = clean(evidence, contrast, self.model.solitude, options.uses("halo-trimming"))
        tracks.advance(Regions(above_level(evidence)), frame, now, view.interval, weighed, self.model)

        ghosts = None
        if tracks.regions.count > 1:
            self._vet(view, frame, update=update)
            if update and options.uses("ghost-removal"):
                ghosts = self._remove_ghosts(frame, now)
            if options.uses("hard-shadows"):
                self._remove_shadows(evidence, frame, learn=update and self._light_is_due(view))
        self.foreground = self._covered()
        if update:
            self._learn(unseen, now)
        self._last = Detection(now, evidence, tracks.regions, tracks.records, self.stabiliser.pose, ghosts)
        return self._last

    @staticmethod
    def _sparse(view: PacedView) -> bool:
        """Whether pictures are so far apart that each gets every step."""
        return view.interval > _SPARSE_SECONDS

    def _light_is_due(self, view: PacedView) -> bool:
        return self._updates % _LIGHT_UPDATES == 0 or self._sparse(view)

    def _stabilise(self, view: PacedView) -> tuple[Bytes, Bytes]:
        """The frame where the background image has it, and the mask of what it does not reach."""
        stabiliser, model = self.stabiliser, self.model
        if self.options.uses("stabilising"):
            stabiliser.locate(view, model.image)
        if stabiliser.has_moved_on():
            model.move(stabiliser.pose, view.pixels, self.foreground)
            stabiliser.reset()
        back = invert(stabiliser.pose)
        return carry_frame(view.pixels, back), self._nowhere if back is AT_REST else beyond(back, model.size)

    def _weigh(self, view: PacedView, frame: Bytes, unseen: Bytes, *, update: bool) -> Bytes:
        """Evidence and contrast, after replacing a background image that no longer fits."""
        model, first = self.model, view.clock == self.start
        due = first or view.jolt or (update and self._light_is_due(view))
        model.compare(frame, self.foreground, unseen, light="measure" if due else "check")
        # Much that differs in solitude may be the shadow of something that is about to come into view.
        if update or first or self.tracks.records["solitude"].sum() > _LONE_PIXELS:
            model.find_solitude()
        weighed = model.weigh()
        if not self._outdated(weighed[0], jolt=view.jolt and not first):
            return weighed
        model.replace(frame, grow(self.foreground, 2) | unseen)
        model.compare(frame, self.foreground, unseen, light="keep")
        return model.weigh()

    def _outdated(self, evidence: Bytes, *, jolt: bool) -> bool:
        """Whether the model has stopped fitting: over half the frame, or anywhere much in a new light."""
        differing = above_level(evidence)
        limit = evidence.size * (_OUTDATED_SHARE_AFTER_JOLT if jolt else _OUTDATED_SHARE)
        if cv2.countNonZero(differing) <= limit:
            return False
        if cv2.countNonZero(self.foreground) > _MOST_FOREGROUND_SHARE * evidence.size:
            self.foreground = np.zeros_like(differing)
        return cv2.countNonZero(cv2.subtract(differing, grow(self.foreground, 2))) > limit

    def _vet(self, view: PacedView, frame: Bytes, *, update: bool) -> None:
        """Look at the outlines of the regions, when one is new and at each update."""
        regions, records = self.tracks.regions, self.tracks.records
        if self.vetting.has_news(records) or (update and self.vetting.has_settled(records)):
            outlines, shaken = (
                Outlines(regions, regions.mask, frame, self.model.residual),
                self.stabiliser.shaken(),
            )
            self.vetting.judge(records, outlines, view, first=view.clock == self.start, shaken=shaken)
            if update:
                self._absorb(regions.select(self.vetting.expired(records, outlines, shaken=shaken)))

    def _remove_ghosts(self, frame: Bytes, now: float) -> Ghosts | None:
        """Absorb the resting parts of regions that are no objects. A ghost may still touch what has left it."""
        parts = Regions(cv2.medianBlur(self.tracks.resting(now - _GHOST_REST_SECONDS), 3))
        if parts.count == 1:
            return None
        outlines = Outlines(parts, self.tracks.regions.mask, frame, self.model.residual)
        light = outlines.soft | (outlines.transparent & ~outlines.solid)
        ghosts = parts.select(outlines.ghost | light)
        if not cv2.countNonZero(ghosts):
            return None
        self._absorb(ghosts)
        where = np.flatnonzero(grow(ghosts) > 0)
        return Ghosts(where, self.tracks.changed.ravel()[where])

    def _remove_shadows(self, evidence: Bytes, frame: Bytes, *, learn: bool) -> None:
        """From the evidence only: a shadow stays in its region, which keeps it out of the background image."""
        tracks, model = self.tracks, self.model
        if learn:
            objects = tracks.regions.select(tracks.records["confirmed"])
            model.shadows.learn(objects, tracks.changing(self._updated), frame, model.residual)
        model.shadows.erase(evidence, tracks.regions, frame, model.residual)

    def _covered(self) -> Bytes:
        if len(self.tracks.records) == 1:
            return self._nowhere
        covering = self.vetting.covering(self.tracks.records)
        return self.tracks.regions.select(covering, 1) if np.count_nonzero(covering) else self._nowhere

    def _absorb(self, mask: Bytes) -> None:
        if cv2.countNonZero(mask):
            self.model.absorb(grow(mask, 2) & ~self.tracks.regions.mask | grow(mask))

    def _learn(self, unseen: Bytes, now: float) -> None:
        tracks = self.tracks
        no_noise = unseen
        if tracks.regions.count > 1:
            # A region is noise only where it keeps changing without getting anywhere, as a bush in a gust does.
            swaying = tracks.regions.select(~tracks.records["travelled"]) & tracks.changing(self._updated)
            no_noise = unseen | grow(tracks.regions.mask) & ~grow(swaying)
        rate = (now - self._updated) / min(self._known_seconds + now - self.start, _MEMORY_SECONDS)
        self.model.learn(self.foreground, no_noise, min(rate, _MOST_LEARNING_RATE))
        self._updated, self._updates = now, self._updates + 1
        if self._updates % _REFRESH_UPDATES == 0:
            self.model.refresh()
