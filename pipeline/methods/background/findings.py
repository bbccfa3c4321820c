"""What was found in a frame, how later frames correct that, and the map that it becomes."""

from collections import deque
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats, Ints
from saliflow.pipeline.camera.poses import carry
from saliflow.pipeline.methods.background.regions import Regions, fill_holes, grow


class Ghosts(NamedTuple):
    """Flat positions that turned out to be scenery, and the time since which each has shown it."""

    where: Ints
    since: Floats


@dataclass(frozen=True, slots=True)
class Finding:
    """One frame's evidence and regions, where the plate has them. `pose` leads back to the frame."""

    time: float
    evidence: Bytes
    regions: Regions
    records: Floats
    pose: Floats
    ghosts: Ghosts | None

    def saliency(self) -> Bytes:
        """Twice the evidence on and beside objects, and 0 everywhere else."""
        if not np.count_nonzero(self.records["confirmed"]):
            return np.zeros(self.evidence.shape, np.uint8)
        objects = self.regions.select(self.records["confirmed"])
        saliency = cv2.add(self.evidence, self.evidence) & grow(objects)
        fill_holes(saliency, objects, self.evidence)
        return carry(saliency, self.pose)


def confirm_backwards(findings: deque[Finding]) -> None:
    """What turns out to be an object was one from the frame in which it appeared."""
    records = findings[-1].records
    chosen = records["novel"] & records["confirmed"]
    for earlier in islice(reversed(findings), 1, None):
        if not np.count_nonzero(chosen):
            return
        parents, records = records["parent"][chosen], earlier.records
        chosen = parents[parents > 0]
        records["confirmed"][chosen] = True


def erase_ghosts(findings: deque[Finding], start: float) -> None:
    """What turns out to be a ghost was one from the time when it was uncovered, though not before `start`."""
    if (ghosts := findings[-1].ghosts) is not None:
        for finding in findings:
            if finding.time >= start:
                finding.evidence.ravel()[ghosts.where[ghosts.since <= finding.time]] = 0
