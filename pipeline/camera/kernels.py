"""Compiled loops of image registration."""

import numpy as np
from numba import njit

from saliflow.core.video import Bytes, Floats

PATCH = 8
_HALF = (PATCH - 1) / 2


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def pick_patches(image: Bytes, corners: Floats) -> None:
    """Fill `corners` (row, column, 2) with the x and y of the best textured patch in each cell of a grid."""
    rows, columns = corners.shape[:2]
    high, wide = image.shape[0] - PATCH - 4, image.shape[1] - PATCH - 4
    for row in range(rows):
        for column in range(columns):
            best = -1.0
            for trial in range(9):
                top = 2 + high * (6 * row + 2 * (trial // 3) + 1) // (6 * rows)
                left = 2 + wide * (6 * column + 2 * (trial % 3) + 1) // (6 * columns)
                xx = xy = yy = 0.0
                for y in range(top, top + PATCH, 2):
                    for x in range(left, left + PATCH, 2):
                        dx = np.float64(image[y, x + 1]) - image[y, x - 1]
                        dy = np.float64(image[y + 1, x]) - image[y - 1, x]
                        xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
                cornerness = (xx * yy - xy * xy) / (xx + yy + 1) + 0.02 * (xx + yy)
                if cornerness > best:
                    best = cornerness
                    corners[row, column, 0], corners[row, column, 1] = left, top


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def match_patches(
    key: Bytes, image: Bytes, corners: Floats, scale: float, shifts: Floats, fits: Floats, steps: int
) -> None:
    """Lucas-Kanade on patches of `key`, blind to brightness and contrast, at `scale` of the full size.

    `shifts` (patch, 2) are improved in place. `fits` gets each patch's correlation before its last step,
    or -2 where it has too little texture or has left the image.
    """
    height, width = key.shape
    patch = np.empty((4, PATCH * PATCH), np.float32)
    values, across, down, seen = patch[0], patch[1], patch[2], patch[3]
    for n in range(len(corners)):
        left = min(max(int((corners[n, 0] + _HALF) * scale - _HALF + 0.5), 1), width - PATCH - 1)
        top = min(max(int((corners[n, 1] + _HALF) * scale - _HALF + 0.5), 1), height - PATCH - 1)
        for y in range(PATCH):
            above, line, below = key[top + y - 1, left:], key[top + y, left - 1 :], key[top + y + 1, left:]
            for x in range(PATCH):
                values[y * PATCH + x] = line[x + 1]
                across[y * PATCH + x] = np.float32(line[x + 2]) - np.float32(line[x])
                down[y * PATCH + x] = np.float32(below[x]) - np.float32(above[x])
        mean = mean_x = mean_y = energy = xx = xy = yy = np.float32(0)
        for k in range(PATCH * PATCH):
            mean, mean_x, mean_y = mean + values[k], mean_x + across[k], mean_y + down[k]
        for k in range(PATCH * PATCH):
            values[k] -= mean / np.float32(PATCH * PATCH)
            across[k] -= mean_x / np.float32(PATCH * PATCH)
            down[k] -= mean_y / np.float32(PATCH * PATCH)
            energy += values[k] * values[k]
            xx, xy, yy = xx + across[k] * across[k], xy + across[k] * down[k], yy + down[k] * down[k]
        fits[n] = -2
        if xx + yy < 4 * PATCH * PATCH:
            continue
        damping = np.float32(0.015) * (xx + yy)  # so that a straight edge does not slide along itself
        xx, yy = xx + damping, yy + damping
        determinant = xx * yy - xy * xy
        at_x, at_y = left + shifts[n, 0] * scale, top + shifts[n, 1] * scale
        for _ in range(steps):
            if not (0 <= at_x < width - PATCH and 0 <= at_y < height - PATCH):
                fits[n] = -2
                break
            x0, y0 = int(at_x), int(at_y)
            right, lower, one = np.float32(at_x - x0), np.float32(at_y - y0), np.float32(1)
            for y in range(PATCH):
                line, below = image[y0 + y, x0:], image[y0 + y + 1, x0:]
                for x in range(PATCH):
                    first = (one - right) * line[x] + right * line[x + 1]
                    second = (one - right) * below[x] + right * below[x + 1]
                    seen[y * PATCH + x] = (one - lower) * first + lower * second
            total = power = product = np.float32(0)
            for k in range(PATCH * PATCH):
                total += seen[k]
            for k in range(PATCH * PATCH):
                seen[k] -= total / np.float32(PATCH * PATCH)
                power, product = power + seen[k] * seen[k], product + seen[k] * values[k]
            contrast = np.float32(np.sqrt(energy / (power + 1)))
            fits[n] = product * contrast / energy
            pull_x = pull_y = np.float32(0)
            for k in range(PATCH * PATCH):
                error = values[k] - contrast * seen[k]
                pull_x, pull_y = pull_x + error * across[k], pull_y + error * down[k]
            # The differences span two pixels, hence the factor.
            step_x = 2 * (yy * pull_x - xy * pull_y) / determinant
            step_y = 2 * (xx * pull_y - xy * pull_x) / determinant
            at_x, at_y = at_x + step_x, at_y + step_y
            if abs(step_x) + abs(step_y) < 0.05 / scale:
                break
        if fits[n] > 0.6:
            shifts[n, 0], shifts[n, 1] = (at_x - left) / scale, (at_y - top) / scale


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def consensus(points: Floats, shifts: Floats, tolerance: float, agree: Bytes) -> None:
    """Mark in `agree` the most points that one similarity transform, drawn through two of them, explains."""
    count, best = len(points), 0.0
    for trial in range(min(2 * count, 48)):
        one = trial * 7 % count
        other = (one + count // 3 + trial * 5 % (count // 3 + 1)) % count
        span = complex(points[other, 0] - points[one, 0], points[other, 1] - points[one, 1])
        growth = complex(shifts[other, 0] - shifts[one, 0], shifts[other, 1] - shifts[one, 1])
        growth *= span.conjugate() / (span.real**2 + span.imag**2 + 1)
        for marking in range(2):
            votes = 0.0
            for n in range(count):
                miss = growth * complex(points[n, 0] - points[one, 0], points[n, 1] - points[one, 1])
                miss += complex(shifts[one, 0] - shifts[n, 0], shifts[one, 1] - shifts[n, 1])
                vote = max(0.0, 1 - (miss.real**2 + miss.imag**2) / tolerance**2)
                votes += vote
                if marking:
                    agree[n] = vote > 0
            if votes <= best:
                break
            if marking:
                best = votes


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def fit_affine(points: Floats, shifts: Floats, pose: Floats) -> None:
    """Least squares into `pose`, reweighted so that patches on slow objects lose their pull."""
    for round_ in range(4):
        total = x = y = u = v = xx = xy = yy = xu = yu = xv = yv = 0.0
        for n in range(len(points)):
            px, py = points[n, 0], points[n, 1]
            pu, pv = px + shifts[n, 0], py + shifts[n, 1]
            miss_x = pose[0, 0] * px + pose[0, 1] * py + pose[0, 2] - pu
            miss_y = pose[1, 0] * px + pose[1, 1] * py + pose[1, 2] - pv
            w = 1 / (0.02 + miss_x**2 + miss_y**2) if round_ else 1.0
            total, x, y, u, v = total + w, x + w * px, y + w * py, u + w * pu, v + w * pv
            xx, xy, yy = xx + w * px * px, xy + w * px * py, yy + w * py * py
            xu, yu, xv, yv = xu + w * px * pu, yu + w * py * pu, xv + w * px * pv, yv + w * py * pv
        xx, xy, yy = xx - x * x / total + 1e-6, xy - x * y / total, yy - y * y / total + 1e-6
        for row, (target, with_x, with_y) in enumerate(((u, xu, yu), (v, xv, yv))):
            with_x, with_y = with_x - x * target / total, with_y - y * target / total
            pose[row, 0] = (yy * with_x - xy * with_y) / (xx * yy - xy * xy)
            pose[row, 1] = (xx * with_y - xy * with_x) / (xx * yy - xy * xy)
            pose[row, 2] = (target - pose[row, 0] * x - pose[row, 1] * y) / total


@njit(nogil=True, cache=True)
def count_unchanged(key: Bytes, image: Bytes, corners: Floats) -> tuple[int, int]:
    """How many patches differ by less than a small shift would make them, and how many have any texture."""
    unchanged = textured = 0
    for n in range(len(corners)):
        left, top = int(corners[n, 0]), int(corners[n, 1])
        change = texture = 0
        for y in range(top, top + PATCH, 2):
            line, below, seen = key[y, left:], key[y + 1, left:], image[y, left:]
            for x in range(PATCH):
                value = np.int32(line[x])
                change += abs(value - np.int32(seen[x]))
                texture += abs(value - np.int32(below[x])) + abs(value - np.int32(line[x + 1]))
        if texture > PATCH * PATCH:
            textured += 1
            unchanged += 6 * change < texture
    return unchanged, textured
