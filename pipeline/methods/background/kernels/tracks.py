"""Loops that carry the record of each region from frame to frame. Regions are given as in `regions`."""

import math
from typing import Any

import numpy as np

from saliflow.core.video import Bytes, Floats, Ints
from saliflow.pipeline.compiling import kernel
from saliflow.pipeline.methods.background.kernels.pixels import LEVEL, STEPS_PER_LEVEL
from saliflow.pipeline.methods.background.options import LONGEST_LINGER_STEP_SECONDS, TIME_LAPSE_SECONDS

TRACK = np.dtype(
    [
        # Sums over the region's pixels.
        *((name, "f8") for name in ("area", "x", "y", "evidence", "contrast", "nearby_noise", "solitude")),
        ("changed", "f8"),  # how many of them have just changed
        ("moving", "f8"),  # and how many in the last moment
        ("score", "f8"),  # evidence gathered over time; 1 is enough for an object
        ("persistence", "f8"),  # the frames that it has lasted, less a cost for the clutter around it
        ("busy_seconds", "f8"),  # the time for which it has been creeping, less that for which it has not
        ("light", "f8"),  # how often it has lately looked like light or shade, from 0 to 1
        ("activity", "f8"),  # a fading count of the frames in which it changed
        ("still_seconds", "f8"),  # since it last did
        ("age_seconds", "f8"),  # since it appeared; less if it has shrunk
        ("confirmed_seconds", "f8"),
        ("start_x", "f8"),
        ("start_y", "f8"),
        ("parent", "i8"),  # its label in the frame before, or 0
        ("number", "i8"),  # of its track
        ("new", "?"),  # most of it is
        ("moved", "?"),  # at some time, as against merely appearing
        ("abrupt", "?"),  # much of it has changed all at once at some time, as a clock's digit does
        ("solid", "?"),  # it had an outline of its own when last looked at
        ("travelled", "?"),  # it has gone further than its own size, which a bush does not
        ("confirmed", "?"),  # it is an object
        ("just_confirmed", "?"),
    ],
    align=True,
)

# A pixel has changed when it is this far from its settled colour.
_CHANGE_LEVELS, _CHANGE_NOISES, _CHANGE_CONTRAST_SHARE = 3, 3, 0.22
_CHANGING_SHARE = 0.03  # of a region
MOVING_SECONDS, _FLICKER_PIXELS, _ABRUPT_PIXELS = 0.4, 1, 3
_CREEPING_SHARE, _CREEPING_SECONDS, _MOST_BUSY_SECONDS = (
    0.3,
    0.8,
    6,
)  # the most of a region that changes at once
_ACTIVITY_SECONDS, _LEAST_ACTIVITY_KEPT, _ACTIVE_FRAMES = 0.4, 0.74, 2.4

# A size is the square root of an area.
_FEW_REGIONS = 12  # among more, the nearest is a matter of chance
_OBJECT_PREFERENCE = 10  # as a parent, an object counts as this many times its area
_JITTER_PIXELS, _REACH_SIZES = 2, 4
_LIKE_AREA_RATIO, _NEW_AREA_RATIO, _HEIR_AREA_SHARE, _RESHAPED_AREA_SHARE = 2, 3, 0.25, 0.25

# Evidence is counted in pixels at the decision level. A region gains what it has beyond these costs.
_PIXEL_COST, _REGION_COST, _NOISE_LEVEL_COST, _CLUTTER_COST = 1.3, 1, 1.5, 2.5
_CONFIRMING_PIXELS, _SPECK_PIXELS = 30, 40
_WEAK_CONFIRMING_SCORE, _MOST_SCORE = 1.9, 2
_DISTINCT_NOISES, _DISTINCT_COSTS = 4.5, 20
_STRONG_EVIDENCE_LEVELS = 3
_PERSISTENT_FRAMES, _CLUTTER_PIXELS_A_FRAME = 10, 2


@kernel
def note_changes(
    where: Ints,
    earlier: Ints,
    frame: Bytes,
    before: Bytes,
    contrast: Bytes,
    noise: Floats,
    now: float,
    settled: Bytes,
    changed: Floats,
    joined: Floats,
) -> None:
    """Write `now` into `changed` where a pixel has left its `settled` colour, however slowly, and into `joined`
    where it was in no `earlier` region."""
    for signed in where:
        n, distance = np.uint64(signed), 0  # unsigned, which spares a test for negative indices
        if not earlier[n]:
            joined[n] = now
            for channel in range(3):
                settled[channel, n] = before[channel, n]
        for channel in range(3):
            distance += int(abs(np.int32(frame[channel, n]) - np.int32(settled[channel, n])))
        if distance > _CHANGE_LEVELS + _CHANGE_NOISES * noise[n] + _CHANGE_CONTRAST_SHARE * contrast[n]:
            changed[n] = now
            for channel in range(3):
                settled[channel, n] = frame[channel, n]


@kernel
def sum_regions(
    where: Ints,
    labels: Ints,
    earlier: Ints,
    weighed: Bytes,
    nearby_noise: Bytes,
    solitude: Bytes,
    changed: Floats,
    now: float,
    width: int,
    old: Floats,
    new: Floats,
) -> None:
    """Fill in the sums of each `new` track, and its parent: the largest `old` one that it overlaps, objects first."""
    at = 0
    while at < len(where):
        # One run of pixels in a line at a time, whose sums stay in registers.
        first = where[at]
        track, y, length = new[labels[first]], first // width, 1
        while first + length < (y + 1) * width and labels[first + length]:
            length += 1
        evidence = contrast = noise = alone = just = lately = 0
        for n in range(np.uint64(first), np.uint64(first + length)):
            evidence, contrast = evidence + weighed[0, n], contrast + weighed[1, n]
            noise, alone = noise + nearby_noise[n], alone + solitude[n]
            just, lately = just + (changed[n] == now), lately + (changed[n] > now - MOVING_SECONDS)
            if (
                earlier[n]
                and earlier[n] != track.parent
                and _weight(old[earlier[n]]) > _weight(old[track.parent])
            ):
                track.parent = earlier[n]
        track.area += length
        track.x += length * (first - y * width + (length - 1) / 2)
        track.y += length * y
        track.evidence += evidence / LEVEL
        track.contrast += contrast
        track.nearby_noise += noise / STEPS_PER_LEVEL
        track.solitude += alone / 255
        track.changed += just
        track.moving += lately
        at += length


@kernel
def _link_nearest(old: Floats, new: Floats) -> None:
    """A region that overlaps a speck at most takes the nearest of like size, as a bird clears its length.

    Not one that is still in its place, or a clock's minute would pass for its second that had leapt.
    """
    stayed = np.zeros(len(old))
    for track in new[1:]:
        stayed[track.parent] += track.area * (track.area <= _NEW_AREA_RATIO * old[track.parent].area)
    for track in new[1:]:
        if track.area > _NEW_AREA_RATIO * old[track.parent].area:
            nearest = _JITTER_PIXELS + _REACH_SIZES * math.sqrt(track.area)
            for label in range(1, len(old)):
                other = old[label]
                distance = math.hypot(
                    other.x / other.area - track.x / track.area, other.y / other.area - track.y / track.area
                )
                alike = 1 / _LIKE_AREA_RATIO < other.area / track.area < _LIKE_AREA_RATIO
                if distance < nearest and alike and stayed[label] < other.area / _LIKE_AREA_RATIO:
                    nearest, track.parent = distance, label


@kernel
def _number_tracks(old: Floats, new: Floats, last_number: Ints) -> None:
    """Pass each parent's number to its largest child. The others count on from `last_number`."""
    heirs = np.zeros(len(old), np.int64)
    for label in range(1, len(new)):
        if new[label].area > new[heirs[new[label].parent]].area:
            heirs[new[label].parent] = label
    for label in range(1, len(new)):
        track = new[label]
        if track.parent and heirs[track.parent] == label:
            track.number = old[track.parent].number
        else:
            last_number[0] += 1
            track.number = last_number[0]


@kernel
def follow_tracks(
    old: Floats, new: Floats, seconds: float, tile: float, clutter: Floats, rate: float, last_number: Ints
) -> None:
    """Link, number and judge the `new` tracks. `clutter` learns at `rate` how strong the new specks in a tile are."""
    if len(old) <= _FEW_REGIONS:
        _link_nearest(old, new)
    _number_tracks(old, new, last_number)
    specks, typical = np.zeros(clutter.shape), np.inf
    for value in clutter.flat:  # the median, which NumPy's functions would take a second to compile
        calmer = 0
        for other in clutter.flat:
            calmer += other <= value
        if 2 * calmer > clutter.size:
            typical = min(typical, value)
    _judge_tracks(old, new, seconds, tile, clutter, typical, specks)
    for row in range(clutter.shape[0]):
        for column in range(clutter.shape[1]):
            clutter[row, column] += rate * (specks[row, column] - clutter[row, column])


@kernel
def _judge_tracks(
    old: Floats, new: Floats, seconds: float, tile: float, clutter: Floats, typical: float, specks: Floats
) -> None:
    """Carry each parent's record on by `seconds`, and decide which tracks are objects.

    `clutter` is the usual evidence of new specks in tiles of side `tile`; `specks` gets this frame's.
    """
    for track in new[1:]:
        parent, area = old[track.parent], track.area
        heir = track.parent > 0 and area > _HEIR_AREA_SHARE * parent.area
        track.new = area > _NEW_AREA_RATIO * parent.area
        if heir and not track.new:
            track.light, track.solid = parent.light, parent.solid
            track.confirmed_seconds = parent.confirmed * (
                parent.confirmed_seconds + min(seconds, TIME_LAPSE_SECONDS)
            )
        travel = _note_travel(track, parent, heir)
        active = _note_activity(track, parent, seconds)
        track.moved = active or travel > 0 or (parent.moved and (parent.confirmed or not track.new))

        row, column = int(track.y / area / tile), int(track.x / area / tile)
        if not heir and not parent.confirmed:
            specks[row, column] = max(specks[row, column], min(track.evidence, max(_SPECK_PIXELS, tile)))
        # Rain and snow fall everywhere, so no tile counts as calmer than the `typical` one.
        noise, cluttered = track.nearby_noise / area, max(clutter[row, column], typical)
        cost = _REGION_COST + _NOISE_LEVEL_COST * noise + _CLUTTER_COST * cluttered
        surplus = track.evidence - _PIXEL_COST * area - cost
        inherited = parent.score * (1 if heir else _HEIR_AREA_SHARE)
        track.score = min(max(inherited + surplus / _CONFIRMING_PIXELS, 0), _MOST_SCORE)
        convincing = track.score > (1 if surplus > cost else _WEAK_CONFIRMING_SCORE)
        # Among leaves and waves, a region must get further, stand out more or be far larger than they are.
        distinct = (
            travel > noise
            or track.contrast > _DISTINCT_NOISES * noise * area
            or surplus > _DISTINCT_COSTS * cost
        )
        # Or it must creep on with strong evidence, since what creeps has raised the noise level around it itself.
        distinct |= track.busy_seconds > _CREEPING_SECONDS and track.evidence > _STRONG_EVIDENCE_LEVELS * area
        # Something too small to gather evidence shows itself by keeping on its way.
        lasted = parent.persistence * heir + 1 - cluttered / _CLUTTER_PIXELS_A_FRAME
        track.persistence = min(max(lasted, 0), _MOST_SCORE * _PERSISTENT_FRAMES)
        steady = track.persistence > _PERSISTENT_FRAMES and travel > noise

        alive = track.moved or (seconds >= TIME_LAPSE_SECONDS and track.changed > _CHANGING_SHARE * area)
        track.just_confirmed = not parent.confirmed and alive and (steady or (distinct and convincing))
        track.confirmed = track.just_confirmed or (parent.confirmed and (steady or track.score > 0))


@kernel
def _note_activity(track: Any, parent: Any, seconds: float) -> bool:
    """Whether `track` has changed in frame after frame, or little by little for a while. A clock does neither."""
    area = track.area
    kept = max(math.exp(-seconds / _ACTIVITY_SECONDS), _LEAST_ACTIVITY_KEPT) * (seconds < TIME_LAPSE_SECONDS)
    # A plain object that backs out of view changes none of the pixels that it still covers.
    receding = parent.solid and area < (1 - _CHANGING_SHARE) * parent.area
    track.activity = kept * parent.activity + (receding or track.changed > _CHANGING_SHARE * area)
    track.abrupt = parent.abrupt or track.changed > _CREEPING_SHARE * area + _ABRUPT_PIXELS
    track.age_seconds = (parent.age_seconds + min(seconds, TIME_LAPSE_SECONDS)) * min(
        1, area / max(parent.area, 1)
    )
    moving = track.moving > _CHANGING_SHARE * area
    track.still_seconds = 0.0 if moving else parent.still_seconds + min(seconds, LONGEST_LINGER_STEP_SECONDS)
    creeping = track.moving > _CHANGING_SHARE * area + _FLICKER_PIXELS and seconds < TIME_LAPSE_SECONDS
    busy = parent.busy_seconds * min(area, parent.area) / max(area, parent.area)
    busy = (busy + (seconds if creeping else -seconds)) * (track.changed < _CREEPING_SHARE * area)
    track.busy_seconds = min(max(busy, 0), _MOST_BUSY_SECONDS)
    return bool(track.activity > _ACTIVE_FRAMES or track.busy_seconds > _CREEPING_SECONDS)


@kernel
def _note_travel(track: Any, parent: Any, heir: bool) -> float:
    """How many pixels more than its own size `track` has travelled."""
    area, changing = track.area, track.changed > _CHANGING_SHARE * track.area
    x, y = track.x / area, track.y / area
    track.start_x, track.start_y = (parent.start_x, parent.start_y) if heir and not track.new else (x, y)
    reshaped = area < parent.area / _LIKE_AREA_RATIO or (
        not changing and abs(area - parent.area) > _RESHAPED_AREA_SHARE * parent.area
    )
    jumped = parent.still_seconds > 0 and track.changed > _CREEPING_SHARE * area
    if heir and not track.new and (reshaped or jumped):
        # It lost most of itself, or split, merged or changed all at once at rest. That is no travel.
        track.start_x += x - parent.x / parent.area
        track.start_y += y - parent.y / parent.area
    travel = math.hypot(x - track.start_x, y - track.start_y) - math.sqrt(area) - _JITTER_PIXELS
    track.travelled = travel > 0 or (heir and parent.travelled)
    return float(travel)


@kernel
def _weight(track: Any) -> float:
    return float(track.area * (_OBJECT_PREFERENCE if track.confirmed else 1))
