"""One shot's state, advanced a frame at a time."""

from dataclasses import dataclass

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats, Ints
from saliflow.pipeline.camera.registration import AT_REST
from saliflow.pipeline.camera.tracking import View
from saliflow.pipeline.methods.background.tracks import Tracks
from saliflow.pipeline.methods.background import regions
from saliflow.pipeline.methods.background.anchor import Anchor, carry, steady
from saliflow.pipeline.methods.background.pixel_kernels import LEVEL, note_changes
from saliflow.pipeline.methods.background.scenery import Scenery, flat
from saliflow.pipeline.methods.background.tune import P


@dataclass
class Finding:
    time: float
    evidence: Bytes
    regions: regions.Regions
    parents: Ints
    confirmed: Bytes
    pose: Floats

    def saliency(self) -> Bytes:
        if not self.confirmed.any():
            return np.zeros_like(self.evidence)
        near = regions.grow(self.regions.select(self.confirmed))
        return carry(cv2.add(self.evidence, self.evidence) & near, self.pose)


class Detector:
    def __init__(self, scenery: Scenery, first: View, known: float, linger: float) -> None:
        self.scenery = scenery
        self.anchor = Anchor(first)
        self.linger = linger
        self.hidden = np.zeros(scenery.size, np.uint8)
        self.settled = first.frame.pixels[0].copy()
        self.still = np.zeros(scenery.size, np.float32)
        self.tracks = Tracks(scenery.size)
        self.time = self.learned = self.swept = first.frame.time
        self.born = first.frame.time - known

    def advance(self, view: View) -> Finding:
        scenery, now = self.scenery, view.frame.time
        step, self.time = now - self.time, now
        self.anchor.locate(view, scenery)
        if self.anchor.adrift(scenery):
            self._move_to(view.frame.pixels)
        frame = steady(np.require(view.frame.pixels, requirements="CW"), self.anchor.pose, scenery.plate)
        scenery.compare(frame, self.hidden)
        note_changes(frame[0].ravel(), flat(scenery.cues), flat(scenery.spread), step, self.settled.ravel(), self.still.ravel())
        self.raw = scenery.evidence()
        if self._upset(self.raw):
            scenery.relight(frame, regions.grow(self.hidden, 2))
            self.raw = scenery.evidence()
        evidence = regions.solidify(self.raw, scenery.contrast)
        mask = regions.above_level(evidence)
        tracks = self.tracks
        tracks.advance(regions.Regions(mask), self.raw, self.still, scenery.spread[0], step)
        unproven = ~tracks.moved & (tracks.area > 0.004 * scenery.size.area) & (tracks.idle <= step)
        if unproven.any():
            tracks.vouch(unproven & regions.Outlines(tracks.regions, mask, frame, scenery.residual).solid())
        self.hidden = regions.grow(tracks.regions.select(tracks.confirmed), P['hide'])

        if now - self.swept >= 0.2:
            self.swept = now
            self._sweep(frame, mask)
        if (elapsed := now - self.learned) >= 0.1:
            self.learned = now
            age = now - self.born
            guarded = regions.grow(tracks.regions.select(tracks.travelled & tracks.confirmed), P['hide'])
            guarded |= self.hidden & cv2.compare(self.still, P['calm'], cv2.CMP_GT)
            scenery.learn(self.hidden, guarded, min(0.5, elapsed / min(age, P['follow'])), min(0.5, elapsed / min(age, P['widen'])))
        return Finding(now, evidence, tracks.regions, tracks.parents, tracks.confirmed.copy(), self.anchor.pose)

    def _upset(self, evidence: Bytes) -> bool:
        """Whether the plate has stopped fitting all over the frame, which no object brings about."""
        odd = regions.above_level(evidence) & ~self.hidden
        if cv2.countNonZero(odd) < 0.08 * odd.size:
            return False
        return np.mean(cv2.resize(odd, (8, 6), interpolation=cv2.INTER_AREA) > 0.05 * 255) > 0.55

    def _sweep(self, frame: Bytes, mask: Bytes) -> None:
        tracks = self.tracks
        if tracks.regions.count == 1:
            return
        stale = tracks.regions.select(tracks.idle > np.where(tracks.moved, self.linger, 0.5))
        resting = cv2.medianBlur(mask & cv2.compare(self.still, P['rest'], cv2.CMP_GT), 3)
        parts = regions.Regions(resting)
        outlines = regions.Outlines(parts, mask, frame, self.scenery.residual)
        stale |= parts.select(outlines.ghostly() | outlines.faded())
        if stale.any():
            self.scenery.absorb(regions.grow(stale, 2) & ~(mask & ~regions.grow(stale)))

    def _move_to(self, frame: Bytes) -> None:
        scenery, pose = self.scenery, self.anchor.pose
        covered = cv2.warpAffine(np.pad(np.full((scenery.size.height - 6, scenery.size.width - 6), 255, np.uint8), 3), pose[:2], scenery.size[::-1]) == 255
        for known, seen in zip(scenery.plate, frame, strict=True):
            known[:] = np.where(covered, carry(known, pose, cv2.INTER_CUBIC), seen)
        for plane in (*scenery.spread, self.hidden, self.settled, self.still):
            plane[:] = carry(plane, pose)
        self.anchor.drop()
