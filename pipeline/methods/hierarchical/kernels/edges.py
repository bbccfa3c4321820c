"""The graph of a clip's voxels, which are numbered in the order time, y, x."""

import numpy as np

from saliflow.core.video import Bytes, Floats, Ints
from saliflow.pipeline.compiling import exact_kernel, kernel

GRADES = 32
"""Edges are ordered by the square root of their length in Lab, in this many steps of a fifth."""


@kernel
def sorted_edges(colours: Floats, flow: Floats) -> Ints:
    """(edge, 2) pairs of voxels, the most alike in `colours` (3, voxel) first.

    `flow` (time, y, x, 2) covers the last voxels. Each of those is joined to the one on its right, the
    one below and the one it came from, where there are such.
    """
    frames, height, width, _ = flow.shape
    count = frames * height * width
    first = colours.shape[1] - count
    sources = np.empty(count, np.uint32)
    grades = np.empty((3, count), np.uint8)
    arrived = np.empty((3, width), np.float32)
    for row in range(frames * height):
        t, y = divmod(row, height)
        start, frame_before = row * width, first + (t - 1) * height * width
        right, below, before = grades[0, start:], grades[1, start:], grades[2, start:]
        came_from, moves = sources[start:], flow[t, y]
        for x in range(width):
            from_x, from_y = x + 0.5 - moves[x, 0], y + 0.5 - moves[x, 1]
            seen = (frame_before >= 0) & (from_x >= 0) & (from_x < width) & (from_y >= 0) & (from_y < height)
            came_from[x] = (
                frame_before + np.int32(from_y) * width + np.int32(from_x) if seen else first + start + x
            )
            for channel in range(3):
                arrived[channel, x] = colours[channel, came_from[x]]
        here = first + start
        _grade(colours, here, colours, here + 1, width - 1, right)
        right[width - 1] = GRADES
        if y + 1 < height:
            _grade(colours, here, colours, here + width, width, below)
        else:
            for x in range(width):
                below[x] = GRADES
        _grade(colours, here, arrived, 0, width, before)
    return _counting_sort(grades, sources, first, width)


@kernel
def _grade(one: Floats, start: int, other: Floats, other_start: int, count: int, grades: Bytes) -> None:
    for x in range(count):
        here, there = np.uint64(start + x), np.uint64(other_start + x)
        squared = np.float32(0)
        for channel in range(3):
            squared += (one[channel, here] - other[channel, there]) ** 2
        grades[x] = min(np.int32(np.sqrt(np.sqrt(squared)) * np.float32(5)), np.int32(GRADES - 1))


@exact_kernel
def _counting_sort(grades: Bytes, sources: Ints, first: int, width: int) -> Ints:
    # The grade past the last collects the edges that do not exist.
    places = np.zeros((GRADES + 1, 3), np.uint32)
    for voxel in range(len(sources)):
        for side in range(3):
            places[grades[side, voxel], side] += 1
    total = real = 0
    for grade in range(GRADES + 1):
        real = total
        for side in range(3):
            places[grade, side], total = total, total + places[grade, side]
    edges = np.empty((total, 2), np.uint32)
    for voxel in range(len(sources)):
        here = first + voxel
        for side in range(3):
            place = places[grades[side, voxel], side]
            places[grades[side, voxel], side] = place + 1
            edges[place, 0] = here
            edges[place, 1] = here + 1 if side == 0 else here + width if side == 1 else sources[voxel]
    return edges[:real]
