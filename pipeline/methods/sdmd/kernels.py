"""Compiled steps of the window form. Polynomials list their coefficients from the constant up."""

import numpy as np

from saliflow.pipeline.compiling import exact_kernel, kernel

_BLOCK = 32768  # products of bytes that still sum within 32 bits


@exact_kernel
def update_gram(ring: np.ndarray, slot: int, filled: int, gram: np.ndarray) -> None:
    """Inner products with the snapshot in `slot`. They are whole numbers, and so do not depend on history."""
    for other in range(filled):
        total = 0.0
        for first in range(0, ring.shape[1], _BLOCK):
            newest, older = ring[slot, first : first + _BLOCK], ring[other, first : first + _BLOCK]
            block = np.int32(0)
            for pixel in range(len(newest)):
                block = np.int32(block + np.int32(np.int32(newest[pixel]) * np.int32(older[pixel])))
            total += block
        gram[slot, other] = gram[other, slot] = total


@exact_kernel
def companion_polynomial(gram: np.ndarray, order: np.ndarray, ridge: float) -> np.ndarray:
    """z^m minus the least-squares combination of the m older snapshots that gives the newest, by Cholesky."""
    size = len(order) - 1
    lower = np.empty((size + 1, size))
    for row in range(size + 1):
        for column in range(min(row + 1, size)):
            rest = gram[order[row], order[column]]
            for k in range(column):
                rest -= lower[row, k] * lower[column, k]
            if row == column:
                lower[row, row] = np.sqrt(max(rest, 0.0) + ridge)
            else:
                lower[row, column] = rest / lower[column, column]
    polynomial = np.empty(size + 1)
    polynomial[size] = 1.0
    for row in range(size - 1, -1, -1):
        rest = -lower[size, row]
        for k in range(row + 1, size):
            rest -= lower[k, row] * polynomial[k]
        polynomial[row] = rest / lower[row, row]
    return polynomial


@exact_kernel
def real_root_nearest_one(polynomial: np.ndarray) -> float:
    """The root of least |log z| if it is real and can be proved so; else NaN."""
    shifted = polynomial.copy()  # in powers of z - 1
    degree = len(shifted) - 1
    for low in range(degree):
        for k in range(degree - 1, low - 1, -1):
            shifted[k] += shifted[k + 1]
    step = 0.0
    for _ in range(30):
        value = slope = 0.0
        for k in range(degree, -1, -1):
            slope = slope * step + value
            value = value * step + shifted[k]
        if slope == 0 or abs(step) > 0.5:
            return np.nan
        step -= value / slope
        if abs(value / slope) < 1e-13:
            break
    else:
        return np.nan
    # Rouché's theorem: where the linear term outweighs all others on a circle, it holds exactly one root.
    radius = 1.05 * abs(step) / (1 - abs(step)) + 1e-9
    for _ in range(3):
        others = 0.0
        for k in range(degree, 1, -1):
            others = (others + abs(shifted[k])) * radius
        if abs(shifted[1]) * radius > abs(shifted[0]) + others * radius:
            return 1 + step
        radius *= 1.4
    return np.nan


@exact_kernel
def mode_weights(polynomial: np.ndarray, root: complex) -> np.ndarray:
    """The weights on the older snapshots that give the part of the newest which lies in `root`'s mode."""
    degree = len(polynomial) - 1
    quotient = np.empty(degree, np.complex128)
    carry, slope, power = 0j, 0j, 1 + 0j
    for k in range(degree - 1, -1, -1):
        carry = carry * root + polynomial[k + 1]
        quotient[k] = carry
        slope = slope * root + carry
        power *= root
    scale = power / slope if abs(slope) > 1e-150 else 0j
    for k in range(degree):
        quotient[k] *= scale
    return quotient


@kernel
def weighted_sum(ring: np.ndarray, order: np.ndarray, weights: np.ndarray) -> np.ndarray:
    total = np.zeros(ring.shape[1], np.float32)
    for k in range(len(weights)):
        snapshot, weight = ring[order[k]], np.float32(weights[k])
        for pixel in range(len(total)):
            total[pixel] += weight * np.float32(snapshot[pixel])
    return total
