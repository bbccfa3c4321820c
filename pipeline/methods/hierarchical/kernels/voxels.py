"""Graph-based merging of voxels into the finest regions.

A voxel, and later the region whose root it is, is a row of `nodes`: three means of colour, two of
motion, and its size. Unsigned indices spare numba its test for negative ones.
"""

import numpy as np
from numba import njit

from saliflow.core.video import Floats, Ints

SIZE = 5
BUCKETS = 256
BUCKETS_A_UNIT = 6


@njit(nogil=True, cache=True, fastmath=True)
def sorted_edges(nodes: Floats, flow: Floats) -> Ints:
    """(edge, 2) pairs of voxels, the most alike in colour first.

    `flow` (time, y, x, 2) covers the last voxels of `nodes`. Each of those is joined to the one on its
    right, the one below and the one it came from, or to itself where there is none.
    """
    frames, height, width, _ = flow.shape
    first = len(nodes) - frames * height * width
    others = np.empty((len(nodes) - first, 3), np.uint32)
    buckets = np.empty(others.shape, np.uint8)
    starts = np.zeros(BUCKETS + 1, np.uint32)
    row = 0
    for t in range(frames):
        frame_before = first + (t - 1) * height * width
        for y in range(height):
            for x in range(width):
                voxel = first + row
                from_x, from_y = round(x - flow[t, y, x, 0]), round(y - flow[t, y, x, 1])
                seen = frame_before >= 0 and 0 <= from_x < width and 0 <= from_y < height
                ends = (
                    voxel + 1 if x + 1 < width else voxel,
                    voxel + width if y + 1 < height else voxel,
                    frame_before + from_y * width + from_x if seen else voxel,
                )
                for side in range(3):
                    distance = np.sqrt(_squared(nodes, np.uint32(voxel), np.uint32(ends[side]), 0, 3))
                    bucket = np.uint8(min(distance * BUCKETS_A_UNIT, BUCKETS - 1))
                    others[np.uint32(row), side] = ends[side]
                    buckets[np.uint32(row), side] = bucket
                    starts[bucket + 1] += 1
                row += 1
    for bucket_end in range(BUCKETS):
        starts[bucket_end + 1] += starts[bucket_end]
    edges = np.empty((others.size, 2), np.uint32)
    for row in range(len(others)):
        for side in range(3):
            place = starts[buckets[row, side]]
            starts[buckets[row, side]] += 1
            edges[place, 0], edges[place, 1] = first + row, others[row, side]
    return edges


@njit(nogil=True, cache=True, fastmath=True)
def merge_voxels(
    nodes: Floats, edges: Ints, previous: Ints, tolerance: float, slack: float, smallest: float
) -> tuple[Ints, Ints]:
    """Each new voxel's region, and for each region the old one that it continues, or -1.

    The first `nodes` are the last frame of the clip before, whose regions `previous` gives.
    `nodes` and `edges` are overwritten.
    """
    old = len(previous)
    parents = np.empty(len(nodes), np.uint32)
    numbers = np.empty(len(nodes), np.int32)
    for voxel in range(len(nodes)):
        parents[voxel], numbers[voxel] = voxel, -1
    heads = np.zeros(old, np.uint32)
    for voxel in range(old - 1, -1, -1):
        heads[previous[voxel]] = voxel
    for voxel in range(old):
        if heads[previous[voxel]] != voxel:
            _join(parents, nodes, heads[previous[voxel]], np.uint32(voxel))

    refused = 0
    for edge in range(len(edges)):
        one, other = _root(parents, edges[edge, 0]), _root(parents, edges[edge, 1])
        if one == other:
            continue
        # The lower index becomes the root, so a root below `old` marks a region with an old label.
        low, high = min(one, other), max(one, other)
        excess = _squared(nodes, low, high, 0, 3) * (1 + _squared(nodes, low, high, 3, 5)) - tolerance**2
        sizes = nodes[low, SIZE], nodes[high, SIZE]
        if high >= old and excess * sizes[0] * sizes[1] <= slack * (sizes[0] + sizes[1]):
            _join(parents, nodes, low, high)
        elif edges[edge, 1] >= old:
            edges[refused, 0], edges[refused, 1] = one, other
            refused += 1

    for voxel in range(old):
        nodes[parents[voxel], SIZE] -= 1
    for edge in range(refused):
        one, other = _root(parents, edges[edge, 0]), _root(parents, edges[edge, 1])
        if nodes[one, SIZE] < nodes[other, SIZE]:
            one, other = other, one
        # An old region with too few new voxels ends here, and a neighbour takes them.
        if one != other and nodes[other, SIZE] < smallest:
            _join(parents, nodes, one, other)

    regions = np.empty(len(nodes) - old, np.int32)
    continued = np.empty(len(regions), np.int32)
    count = 0
    for voxel in range(len(regions)):
        root = _root(parents, np.uint32(old + voxel))
        if numbers[root] < 0:
            numbers[root] = count
            continued[count] = previous[root] if root < old else -1
            count += 1
        regions[voxel] = numbers[root]
    return regions, continued[:count]


@njit(nogil=True, fastmath=True)
def _squared(nodes: Floats, one: int, other: int, start: int, stop: int) -> float:
    total = np.float32(0)
    for column in range(start, stop):
        total += (nodes[one, column] - nodes[other, column]) ** 2
    return total  # type: ignore[return-value]


@njit(nogil=True)
def _root(parents: Ints, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@njit(nogil=True, fastmath=True, error_model="numpy")
def _join(parents: Ints, nodes: Floats, root: int, other: int) -> None:
    parents[other] = root
    nodes[root, SIZE] += nodes[other, SIZE]
    share = nodes[other, SIZE] / nodes[root, SIZE]
    for column in range(SIZE):
        nodes[root, column] += share * (nodes[other, column] - nodes[root, column])
