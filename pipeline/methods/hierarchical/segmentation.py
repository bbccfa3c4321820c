"""Streaming hierarchical segmentation of video, after Xu, Xiong and Corso (2012)."""

from dataclasses import dataclass

import cv2
import numpy as np

from saliflow.core.video import Floats, Ints
from saliflow.pipeline.methods.hierarchical.kernels.edges import sorted_edges
from saliflow.pipeline.methods.hierarchical.kernels.levels import merge_level
from saliflow.pipeline.methods.hierarchical.kernels.voxels import merge_voxels
from saliflow.pipeline.methods.hierarchical.regions import neighbours, region_sums, soft_counts

LEVEL_LIMITS = (0.06, 0.085, 0.115, 0.15)
"""The dearest merge that each level above the finest makes."""
LEVELS = len(LEVEL_LIMITS) + 1

# Shading changes lightness far more than hue, so hue counts for more.
CHANNEL_WEIGHTS = (1.0, 1.5, 1.5)
SMOOTHING = cv2.getGaussianKernel(3, 0.5)
TOLERANCE = 8.0
"""Mean colours this close belong together, however large their regions."""
SLACK = 0.03
"""Small regions may differ by more: this, over their share of the clip, adds to the squared tolerance."""
GROWTH = 2.5
"""A region that grows to this many times its first size starts again under a new label."""


@dataclass(frozen=True)
class Hierarchy:
    """The nested regions of one frame. Level 0 is the finest, and each level numbers its regions from 0."""

    finest: Ints
    """(y, x): each pixel's region at level 0."""
    parents: Ints
    """(level, finest region): the region that holds it at each level."""
    labels: list[Ints]
    """For each level, its regions' lasting identities, in rising order."""

    def region_maps(self) -> Ints:
        """(level, y, x): each pixel's region."""
        return self.parents[:, self.finest]

    def paint(self, values: list[Floats]) -> Floats:
        """(level, y, x) from a value for each region of each level, such as `labels`."""
        return self.spread(values)[:, self.finest]

    def spread(self, values: list[Floats]) -> Floats:
        """(level, finest region) from a value for each region of each level."""
        return np.stack([level[parents] for level, parents in zip(values, self.parents, strict=True)])


@dataclass(frozen=True)
class _Memory:
    """All that a clip leaves to the next: its last frame, and (level, finest region) labels and sizes."""

    lab: Floats
    flow: Floats
    finest: Ints
    labels: Ints
    first_sizes: Floats


class Segmenter:
    """Call it with one clip after another. Labels last from clip to clip and are never used twice.

    No region is smaller than one part in `most_regions` of a clip, which bounds their number.
    """

    def __init__(self, *, most_regions: int = 512, first_label: int = 0):
        self._most_regions = most_regions
        self._next_label = first_label
        self._memory: _Memory | None = None

    def forget(self) -> None:
        """Carry no region into the next clip, as after a cut."""
        self._memory = None

    def __call__(self, lab: Floats, flow: Floats) -> list[Hierarchy]:
        """The regions of each frame of `lab` (time, y, x, 3), given each pixel's `flow` (time, y, x, 2)."""
        memory = self._memory
        if lab.ndim != 4 or lab.shape[3] != 3 or flow.shape != (*lab.shape[:3], 2):
            raise ValueError(f"need lab (time, y, x, 3) and flow (time, y, x, 2): {lab.shape}, {flow.shape}")
        if memory and memory.finest.shape != lab.shape[1:3]:
            raise ValueError(f"frames of {lab.shape[1:3]} follow frames of {memory.finest.shape}")
        lab, flow = np.asarray(lab, np.float32), np.ascontiguousarray(flow, np.float32)
        colours = _colours([memory.lab, *lab] if memory else list(lab))
        motion = np.concatenate([memory.flow[None], flow] if memory else [flow]).reshape(-1, 2)
        previous = memory.finest.ravel() if memory else np.empty(0, np.int32)
        count = flow.size // 2
        edges, smallest = sorted_edges(colours, flow), count / self._most_regions
        regions, continued = merge_voxels(
            colours, motion, edges, previous, TOLERANCE, SLACK * count, smallest
        )
        regions = regions.reshape(lab.shape[:3])

        labels, first_sizes = self._build_levels(_summaries(regions, lab, flow), regions, continued)
        self._memory = _Memory(lab[-1].copy(), flow[-1].copy(), regions[-1], labels, first_sizes)
        return [_hierarchy(frame, labels) for frame in regions]

    def _build_levels(self, nodes: Floats, regions: Ints, continued: Ints) -> tuple[Ints, Floats]:
        labels, first_sizes = self._inherit(continued, nodes[:, 0])
        pairs = neighbours(regions)
        roots = np.arange(len(nodes))
        for level in range(LEVELS):
            inherited = labels[level] >= 0
            own = labels[level].copy()
            if level:
                merge_level(nodes, pairs, roots, own, LEVEL_LIMITS[level - 1])
            sizes = nodes[:, 0].copy()
            sizes[roots[inherited]] = first_sizes[level, inherited]
            new = np.unique(roots[own[roots] < 0])
            own[new] = self._next_label + np.arange(len(new))
            self._next_label += len(new)
            labels[level], first_sizes[level] = own[roots], sizes[roots]
            # A new region that has joined an old one shares all that one's ancestors.
            for above in range(level + 1, LEVELS):
                for table in labels, first_sizes:
                    table[above, roots[inherited]] = table[above, inherited]
                    table[above] = table[above, roots]
        return labels, first_sizes

    def _inherit(self, continued: Ints, sizes: Floats) -> tuple[Ints, Floats]:
        if self._memory is None:
            return np.full((LEVELS, len(sizes)), -1), np.zeros((LEVELS, len(sizes)))
        labels = np.where(continued >= 0, self._memory.labels[:, continued], -1)
        first_sizes = self._memory.first_sizes[:, continued]
        # A label keeps its parent for life. An object that enters as a sliver and is given to the
        # background could never leave it, unless it may start again once it has grown.
        outgrown = np.zeros(len(sizes), bool)
        for level in range(LEVELS - 1):
            groups = np.unique(labels[level], return_inverse=True)[1]
            outgrown |= np.bincount(groups, sizes)[groups] > GROWTH * first_sizes[level]
        labels[:, outgrown] = -1
        return labels, first_sizes


def _colours(lab: list[Floats]) -> Floats:
    """(3, voxel): the frames' colours, lightly smoothed and weighted."""
    colours = np.empty((3, len(lab), *lab[0].shape[:2]), np.float32)
    for index, frame in enumerate(lab):
        for plane, weight, out in zip(cv2.split(frame), CHANNEL_WEIGHTS, colours[:, index], strict=True):
            cv2.sepFilter2D(plane, cv2.CV_32F, SMOOTHING * weight, SMOOTHING, out)
    return colours.reshape(3, -1)


def _summaries(regions: Ints, lab: Floats, flow: Floats) -> Floats:
    """(region, column): its share of the clip, its mean flow and its Lab histogram."""
    counts = [
        soft_counts(regions, lab[..., 0], (0, 100), bins=16, blur=0.6),
        *(soft_counts(regions, lab[..., c], (-64, 64), bins=16, blur=0.6, knee=20) for c in (1, 2)),
    ]
    sizes = counts[0].sum(axis=1, keepdims=True)
    columns = sizes / regions.size, region_sums(regions, flow) / sizes, np.hstack(counts) / (3 * sizes)
    return np.hstack(columns, dtype=np.float32)


def _hierarchy(regions: Ints, labels: Ints) -> Hierarchy:
    regions = regions.astype(np.intp)
    present = np.flatnonzero(np.bincount(regions.ravel()))
    present = present[labels[0, present].argsort()]
    numbers = np.zeros(labels.shape[1], np.int32)
    numbers[present] = np.arange(len(present))
    names = [np.array(sorted(set(level))) for level in labels[:, present].tolist()]
    parents = [own.searchsorted(level) for own, level in zip(names, labels[:, present], strict=True)]
    return Hierarchy(numbers.take(regions), np.array(parents, np.int32), names)
