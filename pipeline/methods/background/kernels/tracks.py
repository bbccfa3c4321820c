"""Loops that carry the record of each region from frame to frame. Regions are given as in `regions`."""

import math

import numpy as np

from saliflow.core.video import Bytes, Floats, Ints
from saliflow.pipeline.compiling import kernel
from saliflow.pipeline.methods.background.kernels.pixels import LEVEL

TRACK = np.dtype(
    [
        *(
            (name, "f8") for name in ("area", "x", "y", "strength", "contrast", "unrest")
        ),  # sums over its pixels
        ("stirred", "f8"),  # how many of them have just changed
        ("credit", "f8"),  # evidence gathered over time
        ("activity", "f8"),  # a fading count of the frames in which it stirred
        ("idle", "f8"),  # seconds since it last did
        ("from_x", "f8"),  # where it began
        ("from_y", "f8"),
        ("parent", "i8"),  # its label in the frame before, or 0
        ("fresh", "?"),  # most of it is new
        ("moved", "?"),  # it has stirred in frame after frame, which a clock's digit does not
        ("travelled", "?"),  # it has gone further than its own size, which a bush does not
        ("confirmed", "?"),  # it is an object
        ("novel", "?"),  # since this frame
    ],
    align=True,
)
_CONFIRMING_CREDIT = 30
_ACTIVITY_SECONDS = 0.4


@kernel
def note_changes(
    where: Ints,
    earlier: Ints,
    frame: Bytes,
    before: Bytes,
    contrast: Bytes,
    spread: Floats,
    now: float,
    settled: Bytes,
    changed: Floats,
) -> None:
    """Write `now` into `changed` where a pixel has left its `settled` colour, however slowly."""
    for n in where:
        distance = 0.0
        for channel in range(3):
            if not earlier[n]:
                settled[channel, n] = before[channel, n]
            distance += abs(float(frame[channel, n]) - float(settled[channel, n]))
        if distance > 5 + 3 * spread[n] + 0.2 * contrast[n]:
            changed[n] = now
            for channel in range(3):
                settled[channel, n] = frame[channel, n]


@kernel
def sum_regions(
    where: Ints,
    labels: Ints,
    earlier: Ints,
    weighed: Bytes,
    unrest: Bytes,
    changed: Floats,
    now: float,
    width: int,
    old: Floats,
    new: Floats,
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


@kernel
def adopt_leapers(old: Floats, new: Floats) -> None:
    """Give each orphan the nearest parent of like size: a bird clears its own length between frames."""
    for track in new[1:]:
        if track.parent == 0:
            nearest = 2 + 4 * math.sqrt(track.area)
            for label in range(1, len(old)):
                other = old[label]
                distance = math.hypot(
                    other.x / other.area - track.x / track.area, other.y / other.area - track.y / track.area
                )
                if distance < nearest and 0.5 * track.area < other.area < 2 * track.area:
                    nearest, track.parent = distance, label


@kernel
def judge_tracks(
    old: Floats, new: Floats, seconds: float, tile: float, clutter: Floats, specks: Floats
) -> None:
    """Carry each parent's record on by `seconds`, and decide which tracks are objects.

    `clutter` is the usual strength of new specks in tiles of side `tile`; `specks` gets this frame's.
    """
    decay = math.exp(-seconds / _ACTIVITY_SECONDS)
    # Three frames in a row, or what the frame rate allows.
    active = min(2.4, 0.85 / max(1 - decay, 1e-3))
    for track in new[1:]:
        parent, area = old[track.parent], track.area
        x, y, unrest = track.x / area, track.y / area, track.unrest / area / 4
        heir = track.parent > 0 and area > 0.25 * parent.area
        track.fresh = area > 3 * parent.area

        stirring = track.stirred > 0.03 * area
        track.activity = decay * parent.activity + stirring
        track.idle = 0.0 if stirring else parent.idle + seconds
        track.from_x, track.from_y = (parent.from_x, parent.from_y) if heir and not track.fresh else (x, y)
        reshaped = area < 0.5 * parent.area or (not stirring and abs(area - parent.area) > 0.25 * parent.area)
        if heir and not track.fresh and reshaped:
            # It lost most of itself, or split or merged at rest. That moves its centre, but is no travel.
            track.from_x += x - parent.x / parent.area
            track.from_y += y - parent.y / parent.area
        gone = math.hypot(x - track.from_x, y - track.from_y) - math.sqrt(area) - 2
        track.travelled = gone > 0 or (heir and parent.travelled)
        track.moved = parent.moved or gone > 0 or track.activity > active

        row, column = int(y / tile), int(x / tile)
        if not heir and not parent.confirmed:
            specks[row, column] = max(specks[row, column], min(track.strength, max(40, tile)))
        cost = 1 + 1.5 * unrest + 2.5 * clutter[row, column]
        surplus = track.strength - 1.3 * area - cost
        track.credit = min(max(parent.credit * (1 if heir else 0.25) + surplus, 0), 2 * _CONFIRMING_CREDIT)
        convincing = track.credit > _CONFIRMING_CREDIT * (1 if surplus > cost else 1.9)
        # Among leaves and waves, a region must get further or stand out more than they do.
        distinct = gone > unrest or track.contrast > 4.5 * unrest * area
        track.novel = not parent.confirmed and track.moved and distinct and convincing
        track.confirmed = track.novel or (parent.confirmed and track.credit > 0)
