"""Connected regions as *runs*: a row for each unbroken part of a line, with its flat start and stop, and its label."""

import numpy as np

from saliflow.core.video import Bools, Bytes, Ints
from saliflow.pipeline.compiling import exact_kernel
from saliflow.pipeline.disjoint_sets import root_of
from saliflow.pipeline.methods.background.kernels.pixels import LEVEL

_HOLE_EVIDENCE_GAIN = 2.5
u64 = np.uint64


@exact_kernel
def find_regions(mask: Bytes) -> tuple[int, Ints, Ints, Ints]:
    """One more than their number; their runs; the flat positions of their pixels; and a flat image of labels."""
    runs = _runs(mask, np.uint8(255))
    count, area = _label(runs, mask.shape[1], np.int64(1)), 0
    for run in range(len(runs)):
        area += runs[run, 1] - runs[run, 0]
    where, labels, at = np.empty(area, np.int64), np.zeros(mask.size, np.int32), u64(0)
    for run in range(len(runs)):
        for n in range(u64(runs[run, 0]), u64(runs[run, 1])):  # unsigned spares a test for negative indices
            where[at], labels[n] = n, runs[run, 2]
            at += u64(1)
    return count, runs, where, labels


@exact_kernel
def paint(runs: Ints, chosen: Bools, margin: int, mask: Bytes) -> None:
    """Set in `mask` (y, x) the pixels of the `chosen` regions, and those within `margin` of them."""
    height, width = mask.shape
    for run in range(len(runs)):
        if chosen[runs[run, 2]]:
            line, left = divmod(runs[run, 0], width)
            right = min(left + runs[run, 1] - runs[run, 0] + margin, width)
            for y in range(u64(max(line - margin, 0)), u64(min(line + margin + 1, height))):
                for x in range(u64(max(left - margin, 0)), u64(right)):
                    mask[y, x] = 255


@exact_kernel
def fill_holes(saliency: Bytes, objects: Bytes, evidence: Bytes) -> None:
    """Where `objects` (y, x) enclose a hole, weak evidence is enough. The other images are flat."""
    gaps, width = _runs(objects, np.uint8(0)), objects.shape[1]
    is_open = np.zeros(_label(gaps, width, np.int64(0)), np.bool_)
    for gap in range(len(gaps)):
        start, stop = gaps[gap, 0], gaps[gap, 1]
        if start < width or stop > objects.size - width or start % width == 0 or stop % width == 0:
            is_open[gaps[gap, 2]] = True
    for gap in range(len(gaps)):
        for n in range(gaps[gap, 0], 0 if is_open[gaps[gap, 2]] else gaps[gap, 1]):
            saliency[n] = min(_HOLE_EVIDENCE_GAIN * 128 / LEVEL * evidence[n], 255)


@exact_kernel
def _runs(mask: Bytes, value: np.uint8) -> Ints:
    """Of the pixels with that `value`, in a mask of 0 and 255. Edges are few, so eight places are tested at once."""
    height, width = mask.shape
    pixels, is_edge = mask.ravel(), np.zeros(mask.size + 8 - mask.size % 8, np.uint8)
    later, total = is_edge[1:], np.uint32(height)
    for n in range(len(pixels) - 1):
        later[n] = pixels[n] != pixels[n + 1]
        total = np.uint32(total + later[n])
    for n in range(0, len(pixels) + 1, width):
        is_edge[n] = 1
    edges, words, found = np.empty(total + 2, np.int64), is_edge.view(np.uint64), u64(0)
    for word in range(len(words)):
        if words[word]:
            for n in range(8):
                edges[found] = 8 * word + n
                found += u64(is_edge[8 * word + n])
    runs, count = np.empty((len(edges), 3), np.int64), 0
    for edge in range(np.int64(found) - 1):
        runs[count, 0], runs[count, 1] = edges[edge], edges[edge + 1]
        count += pixels[edges[edge]] == value
    return runs[:count]


@exact_kernel
def _label(runs: Ints, width: int, aslant: np.int64) -> int:
    """Number the regions from 1, and give the next number. With `aslant` 1, pixels that meet at a corner connect."""
    roots, first = np.empty(len(runs), np.int64), 0
    for run in range(len(runs)):
        roots[run], line = run, runs[run, 0] - runs[run, 0] % width
        start, stop = (
            max(runs[run, 0] - aslant, line) - width,
            min(runs[run, 1] + aslant, line + width) - width,
        )
        while runs[first, 1] <= start:
            first += 1
        other = first
        while runs[other, 0] < stop:
            one, two = root_of(roots, other), root_of(roots, run)
            roots[max(one, two)] = min(one, two)
            other += 1
    count = 1
    for run in range(len(runs)):
        runs[run, 2] = count if roots[run] == run else runs[roots[run], 2]
        count += roots[run] == run
    return count
