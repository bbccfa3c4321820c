"""Loops over patches and templates.

Pictures are (channel, y, x). Places and sizes are x + iy. A template is a grid over an object's box, whose cells hold
how often the object covers them and then its mean colour there.
"""

import math

import numpy as np

from saliflow.core.video import Bytes, Floats, Ints
from saliflow.pipeline.compiling import kernel

_ANY_COLOUR = 0.2
"""How well a template explains a salient pixel of quite another colour than its own, out of 1."""
_COLOUR_SPREAD = 35.0
"""The difference in levels at which a colour counts half. Chroma varies less than luma, so it counts double."""
_LEAST_COVER = 0.1
_COARSE_SAMPLE = 5
_UNSEEN_COST = 0.15
"""Of a template's cell where nothing is salient. It is small, since scenery may hide an object."""
_PULL = 0.2
"""The gain that it takes to draw a template a whole `reach` from where it was expected."""


@kernel
def index_patches(labels: Ints, mask: Bytes, indices: Ints, area: int) -> Ints:
    """Number the labels under `mask`, which covers that `area`, from 1, into `indices`.

    Each gets a row: label, left, top, right, bottom, area.
    """
    table, count, label, index = np.empty((area, 6), np.int64), 0, 0, 0
    hashed = np.zeros(2 * area, np.int32)  # numba takes seconds to compile a dictionary
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if mask[y, x] and labels[y, x]:
                if labels[y, x] != label:
                    label, slot = labels[y, x], labels[y, x] % len(hashed)
                    while hashed[slot] and table[hashed[slot] - 1, 0] != label:
                        slot = (slot + 1) % len(hashed)
                    if not hashed[slot]:
                        new = table[count]
                        new[0], new[1], new[2], new[3], new[5] = label, x, y, x, 0
                        hashed[slot] = count = count + 1
                    index = hashed[slot]
                row, indices[y, x] = table[index - 1], index
                row[1], row[3], row[4] = min(row[1], x), max(row[3], x + 1), y + 1
                row[5] += 1
    return table[:count]


@kernel
def group_boxes(boxes: Floats, numbers: Ints, patches: int, crack: float) -> Ints:
    """A label for each box, the same for all that bear on each other. The first are `patches`, and the rest tracks.

    Two patches do if no more than `crack` apart; a track and a patch, if they overlap or have the same number.
    """
    groups = np.arange(len(boxes))
    for patch in range(patches):
        for other in range(patch + 1, len(boxes)):
            one, two = boxes[patch], boxes[other]
            gap = max(one[0] - two[2], two[0] - one[2], one[1] - two[3], two[1] - one[3])
            same = numbers[patch] > 0 and numbers[patch] == numbers[other]
            if (gap <= crack if other < patches else gap < 0 or same) and groups[other] != groups[patch]:
                absorbed = groups[other]
                for each in range(len(groups)):
                    groups[each] = groups[patch] if groups[each] == absorbed else groups[each]
    return groups


@kernel
def deep_centroid(depth: Floats, shallow: float) -> complex:
    """The centroid of the pixels whose weight rises from 0 at a `shallow` depth to its full at twice that."""
    total, weights = 0j, 0.0
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            weight = min(max(depth[y, x] - shallow, 0.0), shallow)
            total, weights = total + weight * complex(x + 0.5, y + 0.5), weights + weight
    return total / weights


@kernel
def learn(template: Floats, pixels: Bytes, shape: Bytes, corner: complex, rate: float) -> None:
    """Move the template towards the object whose mask is `shape`, with its top left at `corner`."""
    rows, columns, _ = template.shape
    for row in range(rows):
        y = int((row + 0.5) * shape.shape[0] / rows)
        for column in range(columns):
            x, cell = int((column + 0.5) * shape.shape[1] / columns), template[row, column]
            cell[0] *= 1 - rate
            if shape[y, x]:
                cell[0] += rate
                for channel in range(len(pixels)):
                    colour = pixels[channel, int(corner.imag) + y, int(corner.real) + x]
                    cell[1 + channel] += (colour - cell[1 + channel]) * rate / cell[0]


@kernel
def band_colours(template: Floats, bands: int) -> Bytes:
    """The mean colour of each of that many bands of the template, from the top down, end to end."""
    rows, columns, depth = template.shape
    sums, colours = np.zeros((bands, depth)), np.empty(bands * (depth - 1), np.uint8)
    for row in range(rows):
        for column in range(columns):
            cell, band = template[row, column], row * bands // rows
            sums[band, 0] += cell[0]
            for channel in range(1, depth):
                sums[band, channel] += cell[0] * cell[channel]
    for at in range(len(colours)):
        band, channel = divmod(at, depth - 1)
        colours[at] = sums[band, 1 + channel] / (sums[band, 0] + 1e-6)
    return colours


@kernel
def _likeness(pixels: Bytes, y: int, x: int, template: Floats, row: int, column: int) -> float:
    difference = 0.0
    for channel in range(len(pixels)):
        difference += abs(pixels[channel, y, x] - template[row, column, 1 + channel]) * (2 if channel else 1)
    colour = _ANY_COLOUR + (1 - _ANY_COLOUR) / (1 + (difference / _COLOUR_SPREAD) ** 2)
    return colour * min(1.0, 2 * template[row, column, 0])


@kernel
def gain_at(pixels: Bytes, explained: Floats, template: Floats, corner: complex, size: complex) -> float:
    """How much better the picture is explained with the template there, for each pixel of its object.

    `explained` is how well other templates explain each pixel, and negative where there is nothing to explain.
    """
    return _gain(pixels, explained, template, _cells(template, corner, size), 0, 0, 1)


@kernel
def _cells(template: Floats, corner: complex, size: complex) -> Ints:
    """The row and column of each cell that the object covers, and its y and x in the picture."""
    rows, columns, _ = template.shape
    cells, count = np.empty((rows * columns, 4), np.int32), 0
    for row in range(rows):
        for column in range(columns):
            if template[row, column, 0] > _LEAST_COVER:
                cells[count, 0], cells[count, 1] = row, column
                cells[count, 2] = math.floor(corner.imag + (row + 0.5) * size.imag / rows)
                cells[count, 3] = math.floor(corner.real + (column + 0.5) * size.real / columns)
                count += 1
    return cells[:count]


@kernel
def _gain(
    pixels: Bytes, explained: Floats, template: Floats, cells: Ints, down: int, across: int, every: int
) -> float:
    total = weight = 0.0
    for at in range(0, len(cells), every):
        row, column, y, x = cells[at, 0], cells[at, 1], cells[at, 2] + down, cells[at, 3] + across
        weight += template[row, column, 0]
        inside = y >= 0 and x >= 0 and y < explained.shape[0] and x < explained.shape[1]
        if inside and explained[y, x] >= 0:
            total += max(0.0, _likeness(pixels, y, x, template, row, column) - explained[y, x])
        else:
            total -= _UNSEEN_COST * template[row, column, 0]
    return total / max(weight, 1)


@kernel
def best_corner(
    pixels: Bytes, explained: Floats, template: Floats, expected: complex, size: complex, reach: float
) -> complex:
    """Where the template gains most, within about `reach` of the `expected` corner.

    A wide search with a sample of the cells comes first, and then ever smaller steps with all of them.
    """
    cells, best = _cells(template, expected, size), 0j
    step, steps, every = max(1, round(reach / 3)), 4, _COARSE_SAMPLE
    while True:
        centre, most = best, -np.inf
        for down in range(-steps, steps + 1):
            for across in range(-steps, steps + 1):
                shift = centre + step * complex(across, down)
                gain = _gain(pixels, explained, template, cells, int(shift.imag), int(shift.real), every)
                gain -= _PULL * (shift.real**2 + shift.imag**2) / reach**2
                if gain > most:
                    best, most = shift, gain
        if step == every == 1:
            return expected + best
        step, steps, every = (step + 1) // 2, 1, 1


@kernel
def explain(
    pixels: Bytes,
    explained: Floats,
    owners: Ints,
    template: Floats,
    corner: complex,
    size: complex,
    owner: int,
) -> None:
    """Lay the template there, and write `owner` to the pixels that it explains better than any before it."""
    rows, columns, _ = template.shape
    for y in range(max(round(corner.imag), 0), min(round(corner.imag + size.imag), explained.shape[0])):
        row = min(int((y + 0.5 - corner.imag) * rows / size.imag), rows - 1)
        for x in range(max(round(corner.real), 0), min(round(corner.real + size.real), explained.shape[1])):
            column = min(int((x + 0.5 - corner.real) * columns / size.real), columns - 1)
            if explained[y, x] >= 0 and template[row, column, 0] > _LEAST_COVER:
                likeness = _likeness(pixels, y, x, template, row, column)
                if likeness > explained[y, x]:
                    explained[y, x], owners[y, x] = likeness, owner


@kernel
def spread_owners(owners: Ints, indices: Ints) -> None:
    """Give each pixel without an owner that of the nearest one that has, going only through its own patch."""
    height, width = owners.shape
    queue, start, end = np.empty((owners.size, 2), np.int32), 0, 0
    for y in range(height):
        for x in range(width):
            if owners[y, x]:
                queue[end, 0], queue[end, 1], end = y, x, end + 1
    while start < end:
        row, column, start = queue[start, 0], queue[start, 1], start + 1
        for y in range(max(row - 1, 0), min(row + 2, height)):
            for x in range(max(column - 1, 0), min(column + 2, width)):
                if not owners[y, x] and indices[y, x] == indices[row, column]:
                    owners[y, x] = owners[row, column]
                    queue[end, 0], queue[end, 1], end = y, x, end + 1
