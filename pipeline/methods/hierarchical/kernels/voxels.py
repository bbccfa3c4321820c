"""Graph-based merging of voxels into the finest regions.

A voxel, and later the region whose root it is, is a row of `nodes`: three means of colour, two of
motion, and its size. Unsigned indices spare numba its test for negative ones.
"""

from typing import Any

import numpy as np

from saliflow.core.video import Floats, Ints
from saliflow.pipeline.compiling import kernel
from saliflow.pipeline.disjoint_sets import root_of

SIZE = 5
MOTION_WEIGHT = 0.25
"""Regions whose flow differs by 2 pixels have their squared distance in colour doubled."""


@kernel
def merge_voxels(
    colours: Floats,
    motion: Floats,
    edges: Ints,
    previous: Ints,
    tolerance: float,
    slack: float,
    smallest: float,
) -> tuple[Ints, Ints]:
    """Each new voxel's region, and for each region the old one that it continues, or -1.

    `colours` is (3, voxel) and `motion` (voxel, 2). The first voxels are the last frame of the clip
    before, whose regions `previous` gives. `edges` is overwritten.
    """
    old = len(previous)
    nodes = np.empty((len(motion), SIZE + 1), np.float32)
    parents = np.empty(len(nodes), np.uint32)
    numbers = np.empty(len(nodes), np.int32)
    for voxel in range(len(nodes)):
        parents[voxel], numbers[voxel] = voxel, -1
        for channel in range(3):
            nodes[voxel, channel] = colours[channel, voxel]
        nodes[voxel, 3], nodes[voxel, 4], nodes[voxel, SIZE] = motion[voxel, 0], motion[voxel, 1], 1
    heads = np.zeros(old, np.uint32)
    for voxel in range(old - 1, -1, -1):
        heads[previous[voxel]] = voxel
    for voxel in range(old):
        if heads[previous[voxel]] != voxel:
            _join(parents, nodes, heads[previous[voxel]], np.uint32(voxel))

    refused = 0
    for edge in range(len(edges)):
        one, other = root_of(parents, edges[edge, 0]), root_of(parents, edges[edge, 1])
        if one == other:
            continue
        # The lower index becomes the root, so a root below `old` marks a region with an old label.
        low, high = min(one, other), max(one, other)
        excess = (
            _squared(nodes, low, high, 0, 3) * (1 + MOTION_WEIGHT * _squared(nodes, low, high, 3, 5))
            - tolerance**2
        )
        sizes = nodes[low, SIZE], nodes[high, SIZE]
        if high >= old and excess * sizes[0] * sizes[1] <= slack * (sizes[0] + sizes[1]):
            _join(parents, nodes, low, high)
        elif edges[edge, 1] >= old:
            edges[refused, 0], edges[refused, 1] = one, other
            refused += 1

    for voxel in range(old):
        nodes[parents[voxel], SIZE] -= 1
    for edge in range(refused):
        one, other = root_of(parents, edges[edge, 0]), root_of(parents, edges[edge, 1])
        if nodes[one, SIZE] < nodes[other, SIZE]:
            one, other = other, one
        # An old region with too few new voxels ends here, and a neighbour takes them.
        if one != other and nodes[other, SIZE] < smallest:
            _join(parents, nodes, one, other)

    regions = np.empty(len(nodes) - old, np.int32)
    continued = np.empty(len(regions), np.int32)
    count = 0
    for voxel in range(len(regions)):
        root = root_of(parents, np.uint32(old + voxel))
        if numbers[root] < 0:
            numbers[root] = count
            continued[count] = previous[root] if root < old else -1
            count += 1
        regions[voxel] = numbers[root]
    return regions, continued[:count]


@kernel
def _squared(nodes: Floats, one: int, other: int, start: int, stop: int) -> float:
    total = np.float32(0)
    for column in range(start, stop):
        total += (nodes[one, column] - nodes[other, column]) ** 2
    return total  # type: ignore[return-value]


@kernel
def _join(parents: Ints, nodes: Floats, root: int, other: Any) -> None:
    parents[other] = root
    nodes[root, SIZE] += nodes[other, SIZE]
    share = nodes[other, SIZE] / nodes[root, SIZE]
    for column in range(SIZE):
        nodes[root, column] += share * (nodes[other, column] - nodes[root, column])
