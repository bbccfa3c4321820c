"""What was found in a frame, how later frames correct that, and the map that it becomes."""

from collections import deque
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats, Ints, Size
from saliflow.pipeline.camera.poses import AT_REST, carry
from saliflow.pipeline.methods.background.confirming import LIGHT_SHARE
from saliflow.pipeline.methods.background.kernels.runs import fill_holes
from saliflow.pipeline.methods.background.kernels.tracks import TRACK
from saliflow.pipeline.methods.background.options import Options
from saliflow.pipeline.methods.background.regions import Regions


class Ghosts(NamedTuple):
    """Flat positions that turned out to be background, and the time since which each has shown it."""

    where: Ints
    since: Floats


@dataclass(frozen=True, slots=True)
class Detection:
    """One frame's evidence and regions, where the background image has them. `pose` leads back to the frame."""

    time: float
    """On the model's clock."""
    evidence: Bytes
    regions: Regions
    records: Floats
    pose: Floats
    ghosts: Ghosts | None

    @classmethod
    def empty(cls, time: float, size: Size) -> "Detection":
        nothing = np.zeros(size, np.uint8)
        return cls(time, nothing, Regions(nothing), np.zeros(1, TRACK), AT_REST, None)

    def saliency(self, options: Options) -> Bytes:
        """Twice the evidence on and beside objects, and 0 everywhere else."""
        if not np.count_nonzero(self.records["confirmed"]):
            return np.zeros(self.evidence.shape, np.uint8)
        objects = self.records["confirmed"]
        saliency = cv2.add(self.evidence, self.evidence) & self.regions.select(objects, 1)
        if options.uses("hole-filling"):
            fill_holes(saliency.ravel(), self.regions.select(objects), self.evidence.ravel())
        return carry(saliency, self.pose)


def confirm_backwards(detections: deque[Detection]) -> None:
    """What turns out to be an object was one from the frame in which it appeared, unless it was light then."""
    records = detections[-1].records
    chosen = records["just_confirmed"] & records["confirmed"]
    for earlier in islice(reversed(detections), 1, None):
        if not np.count_nonzero(chosen):
            return
        if earlier.records is records:  # a repeated frame
            continue
        parents, records = records["parent"][chosen], earlier.records
        chosen = parents[(parents > 0) & (records["light"][parents] < LIGHT_SHARE)]
        records["confirmed"][chosen] = True


def erase_ghosts(detections: deque[Detection], start: float) -> None:
    """What turns out to be a ghost was one from the time when it was uncovered, though not before `start`."""
    if (ghosts := detections[-1].ghosts) is not None:
        for detection in detections:
            if detection.time >= start:
                detection.evidence.ravel()[ghosts.where[ghosts.since <= detection.time]] = 0
