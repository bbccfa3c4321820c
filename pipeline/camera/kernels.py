"""Compiled loops of image registration.

Images are flat, and indexed without sign so that numba need not check for wrap-around and can vectorise.
"""

import numpy as np

from saliflow.core.video import Bytes, Floats
from saliflow.pipeline.compiling import exact_kernel, kernel

PATCH = 8
GOOD_FIT, USABLE_FIT = 0.8, 0.6
"""Correlations from which a patch counts as found, and from which its shift is passed on."""
EDGE_WORTH = 0.02
"""Of a straight edge's strength, against a corner's."""
UNCHANGED_SHIFT_PIXELS = 0.2
EDGE_DAMPING = 0.015
CONVERGED_PIXELS = 0.1
LEAST_TOLERANCE_PIXELS, MOST_TOLERANCE_PIXELS, PARALLAX_SHARE = 0.35, 1.0, 0.1
CONSENSUS_TRIALS = 48
FIT_NOISE_SQUARE_PIXELS = 0.02
_AREA = PATCH * PATCH
_HALF = (PATCH - 1) / 2
_UNTRIED = -2
f32, u64 = np.float32, np.uint64


@kernel
def pick_patches(image: Bytes, width: int, corners: Floats) -> None:
    """Fill `corners` (row, column, 2) with the x and y of the best textured patch in each cell of a grid."""
    rows, columns = corners.shape[:2]
    high, wide = len(image) // width - PATCH - 4, width - PATCH - 4
    for cell in range(rows * columns):
        row, column = divmod(cell, columns)
        best = -1.0
        for trial in range(9):
            top = 2 + high * (6 * row + 2 * (trial // 3) + 1) // (6 * rows)
            left = 2 + wide * (6 * column + 2 * (trial % 3) + 1) // (6 * columns)
            xx = xy = yy = 0.0
            for k in range(_AREA // 4):
                at = (top + k // 4 * 2) * width + left + k % 4 * 2
                dx = np.float64(image[u64(at + 1)]) - image[u64(at - 1)]
                dy = np.float64(image[u64(at + width)]) - image[u64(at - width)]
                xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
            # A corner is best, but a straight edge is better than nothing.
            worth = (xx * yy - xy * xy) / (xx + yy + 1) + EDGE_WORTH * (xx + yy)
            if worth > best:
                best = worth
                corners[row, column, 0], corners[row, column, 1] = left, top


@kernel
def count_unchanged(key: Bytes, image: Bytes, width: int, corners: Floats) -> tuple[int, int]:
    """How many patches differ by less than a small shift would make them, and how many have any texture."""
    unchanged = textured = 0
    for n in range(len(corners)):
        change = texture = f32(0)
        for y in range(0, PATCH, 2):
            start = (int(corners[n, 1]) + y) * width + int(corners[n, 0])
            for x in range(PATCH):
                value = f32(key[u64(start + x)])
                change += abs(value - image[u64(start + x)])
                texture += abs(value - key[u64(start + x + width)]) + abs(value - key[u64(start + x + 1)])
        if texture > _AREA:
            textured += 1
            unchanged += int(change < UNCHANGED_SHIFT_PIXELS * texture)
    return unchanged, textured


@kernel
def compare_samples(before: Bytes, after: Bytes, levels: int) -> tuple[float, float, float]:
    """Of YCrCb pixels: the mean brightening, the mean change of colour, and the share that change by over `levels`."""
    count, brightening, recolouring, changed = before.shape[1], 0.0, 0.0, 0
    for n in range(count):
        luma = f32(after[0, n]) - before[0, n]
        chroma = abs(f32(after[1, n]) - before[1, n]) + abs(f32(after[2, n]) - before[2, n])
        brightening, recolouring = brightening + luma, recolouring + chroma
        changed += abs(luma) + chroma > levels
    return brightening / count, recolouring / count, changed / count


@kernel
def cut_patches(
    image: Bytes, width: int, corners: Floats, scale: float, patches: Floats, facts: Floats
) -> None:
    """From an image at `scale` of the full size, the values and the two gradients of each patch, less their means.

    `facts` gets its left, its top, its energy and the three entries of its structure tensor.
    """
    for n in range(len(corners)):
        left = min(max(int((corners[n, 0] + _HALF) * scale - _HALF + 0.5), 1), width - PATCH - 1)
        top = min(max(int((corners[n, 1] + _HALF) * scale - _HALF + 0.5), 1), len(image) // width - PATCH - 1)
        for k in range(_AREA):
            at = (top + k // PATCH) * width + left + k % PATCH
            patches[n, 0, k] = image[u64(at)]
            patches[n, 1, k] = (f32(image[u64(at + 1)]) - image[u64(at - 1)]) * f32(0.5)
            patches[n, 2, k] = (f32(image[u64(at + width)]) - image[u64(at - width)]) * f32(0.5)
        for kind in range(3):
            total = f32(0)
            for k in range(_AREA):
                total += patches[n, kind, k]
            for k in range(_AREA):
                patches[n, kind, k] -= total * f32(1 / _AREA)
        energy = xx = xy = yy = f32(0)
        for k in range(_AREA):
            value, dx, dy = patches[n, 0, k], patches[n, 1, k], patches[n, 2, k]
            energy, xx, xy, yy = energy + value * value, xx + dx * dx, xy + dx * dy, yy + dy * dy
        damping = EDGE_DAMPING * (xx + yy)  # so that a straight edge does not slide along itself
        facts[n, 0], facts[n, 1], facts[n, 2] = left, top, energy + 1e-3
        facts[n, 3], facts[n, 4], facts[n, 5] = xx + damping, xy, yy + damping


@kernel
def match_patches(
    patches: Floats,
    facts: Floats,
    image: Bytes,
    width: int,
    scale: float,
    steps: int,
    shifts: Floats,
    fits: Floats,
) -> None:
    """Lucas-Kanade, blind to brightness and contrast. `shifts` are in full-size pixels, and improved in place.

    `fits` gets each patch's correlation before its last step, or less than -1 if it is plain or out of view.
    """
    seen, height = np.empty(_AREA, np.float32), len(image) // width
    for n in range(len(patches)):
        left, top, energy = facts[n, 0], facts[n, 1], facts[n, 2]
        xx, xy, yy = facts[n, 3], facts[n, 4], facts[n, 5]
        at_x, at_y = left + shifts[n, 0] * scale, top + shifts[n, 1] * scale
        fits[n] = _UNTRIED
        for _ in range(steps if xx + yy > _AREA else 0):
            if not (0 <= at_x < width - PATCH and 0 <= at_y < height - PATCH):
                fits[n] = _UNTRIED
                break
            right, lower = f32(at_x - int(at_x)), f32(at_y - int(at_y))
            for y in range(PATCH):
                start = u64((int(at_y) + y) * width + int(at_x))
                for x in range(PATCH):
                    above, below = start + u64(x), start + u64(width + x)
                    first = (f32(1) - right) * image[above] + right * image[above + u64(1)]
                    second = (f32(1) - right) * image[below] + right * image[below + u64(1)]
                    seen[y * PATCH + x] = first + lower * (second - first) - f32(128)
            total = power = product = seen_x = seen_y = own_x = own_y = f32(0)
            for k in range(_AREA):
                value, own, dx, dy = seen[k], patches[n, 0, k], patches[n, 1, k], patches[n, 2, k]
                total, power, product = total + value, power + value * value, product + value * own
                seen_x += value * dx
                seen_y += value * dy
                own_x += own * dx
                own_y += own * dy
            contrast = np.sqrt(energy / (abs(power - total * total / _AREA) + 1))
            fits[n] = product * contrast / energy
            pull_x, pull_y = own_x - contrast * seen_x, own_y - contrast * seen_y
            step_x = (yy * pull_x - xy * pull_y) / (xx * yy - xy * xy)
            step_y = (xx * pull_y - xy * pull_x) / (xx * yy - xy * xy)
            at_x, at_y = at_x + step_x, at_y + step_y
            if abs(step_x) + abs(step_y) < CONVERGED_PIXELS / scale:
                break
        if fits[n] > USABLE_FIT:
            shifts[n, 0], shifts[n, 1] = (at_x - left) / scale, (at_y - top) / scale


@exact_kernel
def count_matches(expected: Floats, shifts: Floats, fits: Floats) -> tuple[int, int]:
    """How many patches were found where `expected`, and how many could be looked for."""
    found = tried = 0
    for n in range(len(fits)):
        # Near and far scenery part ways as the camera moves, so the tolerance grows with the shift.
        parallax = PARALLAX_SHARE * (abs(expected[n, 0]) + abs(expected[n, 1]))
        tolerance = min(LEAST_TOLERANCE_PIXELS + parallax, MOST_TOLERANCE_PIXELS)
        miss = (shifts[n, 0] - expected[n, 0]) ** 2 + (shifts[n, 1] - expected[n, 1]) ** 2
        found += fits[n] > GOOD_FIT and miss < tolerance**2
        tried += fits[n] > _UNTRIED
    return found, tried


@kernel
def consensus(points: Floats, shifts: Floats, tolerance: float, agree: Bytes) -> None:
    """Mark in `agree` the most points that one similarity transform, drawn through two of them, explains."""
    count, best = len(points), 0.0
    for trial in range(min(2 * count, CONSENSUS_TRIALS)):
        one = trial * 7 % count
        other = (one + count // 3 + trial * 5 % (count // 3 + 1)) % count
        x, y, u, v = points[one, 0], points[one, 1], shifts[one, 0], shifts[one, 1]
        dx, dy = points[other, 0] - x, points[other, 1] - y
        du, dv = shifts[other, 0] - u, shifts[other, 1] - v
        zoom = (du * dx + dv * dy) / (dx * dx + dy * dy + 1)
        turn = (dv * dx - du * dy) / (dx * dx + dy * dy + 1)
        for marking in range(2):
            votes = 0.0
            for n in range(count):
                dx, dy = points[n, 0] - x, points[n, 1] - y
                miss_x = u + zoom * dx - turn * dy - shifts[n, 0]
                miss_y = v + turn * dx + zoom * dy - shifts[n, 1]
                vote = max(0.0, 1 - (miss_x**2 + miss_y**2) / tolerance**2)
                votes += vote
                if marking:
                    agree[n] = vote > 0
            if votes <= best:
                break
            if marking:
                best = votes


@kernel
def fit_affine(points: Floats, shifts: Floats, pose: Floats) -> None:
    """Least squares into `pose`, reweighted so that patches on slow objects lose their pull."""
    for reweighting in range(4):
        total = x = y = u = v = xx = xy = yy = xu = yu = xv = yv = 0.0
        for n in range(len(points)):
            px, py = points[n, 0], points[n, 1]
            pu, pv = px + shifts[n, 0], py + shifts[n, 1]
            miss_x = pose[0, 0] * px + pose[0, 1] * py + pose[0, 2] - pu
            miss_y = pose[1, 0] * px + pose[1, 1] * py + pose[1, 2] - pv
            w = 1 / (FIT_NOISE_SQUARE_PIXELS + miss_x**2 + miss_y**2) if reweighting else 1.0
            total, x, y, u, v = total + w, x + w * px, y + w * py, u + w * pu, v + w * pv
            xx, xy, yy = xx + w * px * px, xy + w * px * py, yy + w * py * py
            xu, yu, xv, yv = xu + w * px * pu, yu + w * py * pu, xv + w * px * pv, yv + w * py * pv
        xx, xy, yy = xx - x * x / total + 1e-6, xy - x * y / total, yy - y * y / total + 1e-6
        for row, (target, with_x, with_y) in enumerate(((u, xu, yu), (v, xv, yv))):
            with_x, with_y = with_x - x * target / total, with_y - y * target / total
            pose[row, 0] = (yy * with_x - xy * with_y) / (xx * yy - xy * xy)
            pose[row, 1] = (xx * with_y - xy * with_x) / (xx * yy - xy * xy)
            pose[row, 2] = (target - pose[row, 0] * x - pose[row, 1] * y) / total
