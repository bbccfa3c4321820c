"""Which regions are objects, judged from what each has done since it appeared."""

import math

import numpy as np

from saliflow.core.video import Bytes, Floats, Size
from saliflow.pipeline.methods.background.blob_kernels import sum_regions
from saliflow.pipeline.methods.background.pixel_kernels import LEVEL
from saliflow.pipeline.methods.background.regions import Regions
from saliflow.pipeline.methods.background.tune import P


class Tracks:
    """The regions of the last frame. Each takes over the record of the region that it overlaps, its parent."""

    def __init__(self, size: Size) -> None:
        self.regions = Regions(np.zeros(size, np.uint8))
        self.parents = np.zeros(1, np.intp)
        self.area, self.credit, self.activity, self.idle = np.zeros((4, 1))
        self.origin = np.zeros(1, complex)
        self.moved, self.travelled, self.confirmed = np.zeros((3, 1), np.bool_)
        self.clutter = 0.0

    def advance(self, regions: Regions, evidence: Bytes, still: Floats, spread: Floats, step: float) -> None:
        table = np.zeros((regions.count, 7))
        sum_regions(regions.labels, evidence, still, spread, self.regions.labels, self.area * (1 + 9 * self.confirmed), table)
        area, strength, moving, x, y, unrest, _ = table.T
        parents = table[:, 6].astype(np.intp)
        centre = (x + 1j * y) / np.maximum(area, 1)

        excess = strength / LEVEL - P['strong'] * area - P['cost'] * unrest / np.maximum(area, 1)
        self.credit = np.clip(self.credit[parents] + excess, 0, 2 * P['conf'])

        stirring = moving > 0.03 * area
        decay = math.exp(-step / 0.4)
        self.activity = decay * self.activity[parents] + stirring
        self.idle = np.where(stirring, 0, self.idle[parents] + step)
        self.idle[0] = 0
        heir = (parents > 0) & (area > 0.25 * self.area[parents])
        self.origin = np.where(heir, self.origin[parents], centre)
        self.travelled = (self.travelled[parents] & heir) | (np.abs(centre - self.origin) > 2 + np.sqrt(area))
        self.moved = self.moved[parents] | self.travelled | (self.activity > min(2.4, 0.85 / max(1 - decay, 1e-3)))
        self.confirmed = self.moved & (self.credit > np.where(self.confirmed[parents], 0, P['conf']))
        self.regions, self.parents, self.area = regions, parents, area

    def vouch(self, chosen: Floats) -> None:
        """Take the `chosen` regions as objects, although they have not been seen to move."""
        self.moved |= chosen
        self.confirmed |= chosen
