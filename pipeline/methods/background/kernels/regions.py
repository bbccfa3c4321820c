"""Loops over regions, which are given as the flat positions of their pixels and a flat image of labels."""

import math

import numpy as np
from numba import njit

from saliflow.core.video import Bools, Bytes, Floats, Ints
from saliflow.pipeline.methods.background.kernels.pixels import LEVEL, f32

TRACK = np.dtype(
    [(name, np.float64) for name in ("area", "strength", "stirred", "x", "y", "contrast", "unrest")]
    + [(name, np.float64) for name in ("credit", "activity", "idle", "from_x", "from_y")]
    + [("parent", np.int64)]
    + [(name, np.bool_) for name in ("fresh", "moved", "travelled", "confirmed", "novel")],
    align=True,
)
OUTLINE = np.dtype(
    [(name, np.float64) for name in ("shared", "free", "seen", "known", "step", "depth", "new", "both", "old")]
)


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def note_changes(
    where: Ints, earlier: Ints, frame: Bytes, before: Bytes, contrast: Bytes, spread: Floats, now: float, settled: Bytes, changed: Floats
) -> None:
    """Write `now` into `changed` where a pixel has left its `settled` colour, however slowly."""
    for n in where:
        distance = 0
        for channel in range(3):
            if not earlier[n]:
                settled[channel, n] = before[channel, n]
            distance += abs(np.int32(frame[channel, n]) - np.int32(settled[channel, n]))
        if distance > 5 + 3 * spread[n] + 0.2 * contrast[n]:
            changed[n] = now
            for channel in range(3):
                settled[channel, n] = frame[channel, n]


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def sum_regions(
    where: Ints, labels: Ints, earlier: Ints, weighed: Bytes, unrest: Bytes, changed: Floats, now: float, width: int, old: Floats, new: Floats
) -> None:
    """Fill in the sums of each `new` track, and its parent: the largest `old` one that it overlaps, objects first."""
    y = 0
    for n in where:
        while n >= (y + 1) * width:
            y += 1
        track = new[labels[n]]
        track.area += 1
        track.strength += weighed[0, n] * (1 / LEVEL)
        track.contrast += weighed[1, n]
        track.unrest += unrest[n]
        track.stirred += changed[n] == now
        track.x += n - y * width
        track.y += y
        if earlier[n] != track.parent:
            one, other = old[earlier[n]], old[track.parent]
            if one.area * (1 + 9 * one.confirmed) > other.area * (1 + 9 * other.confirmed):
                track.parent = earlier[n]


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def judge_tracks(old: Floats, new: Floats, step: float, clutter: Floats, tile: float, specks: Floats, q: Floats) -> None:
    """Carry each parent's record on, and decide which tracks are objects.

    `clutter` is the usual strength of short-lived specks in square tiles; `specks` gets this frame's.
    """
    conf, strong, kcost, kclut, c0, spl, near = q[0], q[1], q[2], q[3], q[4], q[5], q[6]
    decay = math.exp(-step / 0.4)
    for label in range(1, len(new)):
        track = new[label]
        parent, area = old[track.parent], track.area
        x, y, unrest = track.x / area, track.y / area, track.unrest / area
        heir = track.parent > 0 and area > 0.25 * parent.area
        track.fresh = area > 3 * parent.area

        stirring = track.stirred > 0.03 * area
        track.activity = decay * parent.activity + stirring
        track.idle = 0.0 if stirring else parent.idle + step
        track.from_x, track.from_y = (parent.from_x, parent.from_y) if heir and not track.fresh else (x, y)
        away = (x - track.from_x) ** 2 + (y - track.from_y) ** 2 > (2 + math.sqrt(area)) ** 2
        track.travelled = away or (heir and parent.travelled)
        # A clock's digit changes in one frame, and an object in frame after frame.
        track.moved = parent.moved or away or track.activity * max(1 - decay, 1e-3) > min(2.4 * max(1 - decay, 1e-3), 0.85)

        row, column = int(y / tile), int(x / tile)
        if not heir and not parent.confirmed:
            specks[row, column] = max(specks[row, column], min(track.strength, 40))
        cost = c0 + kcost * unrest / 8 + kclut * clutter[row, column]
        surplus = track.strength - strong * area - cost
        track.credit = min(max(parent.credit * (1 if heir else spl) + surplus, 0), 2 * conf)
        distinct = track.travelled or track.contrast > near * track.unrest / 4
        track.novel = not parent.confirmed and track.moved and distinct and track.credit > conf and surplus > cost
        track.confirmed = track.novel or (parent.confirmed and track.credit > 0)


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def sum_outlines(where: Ints, labels: Ints, mask: Bytes, frame: Bytes, residual: Floats, width: int, outlines: Floats) -> None:
    """Compare frame and plate in the colour step across each region's border, and in the texture within."""
    y, height = 0, len(labels) // width
    for n in where:
        while n >= (y + 1) * width:
            y += 1
        x, outline = n - y * width, outlines[labels[n]]
        for axis in range(2):
            stride, at, length = (width, y, height) if axis else (1, x, width)
            if not 2 <= at < length - 2:
                continue
            if labels[n - stride] and labels[n + stride]:
                new = f32(frame[0, n + stride]) - f32(frame[0, n - stride])
                old = new - residual[0, n + stride] + residual[0, n - stride]
                outline.new, outline.both, outline.old = outline.new + new * new, outline.both + new * old, outline.old + old * old
                continue
            for way in (-stride, stride):
                outer, inner = n + 2 * way, n - 2 * way if labels[n - 2 * way] else n
                if labels[n + way]:
                    continue
                if mask[outer]:
                    outline.shared += 1
                    continue
                seen = known = f32(0)
                for channel in range(3):
                    step = f32(frame[channel, inner]) - f32(frame[channel, outer])
                    added = residual[channel, inner] - residual[channel, outer]
                    seen, known = seen + abs(step), known + abs(step - added)
                    outline.step += abs(added)
                    outline.depth += abs(residual[channel, inner])
                outline.free += 1
                outline.seen += seen > 1.5 * known + 3
                outline.known += known > 1.5 * seen + 3


@njit(nogil=True, cache=True)
def paint(where: Ints, labels: Ints, chosen: Bools, mask: Bytes) -> None:
    for n in where:
        mask[n] = 255 * chosen[labels[n]]
