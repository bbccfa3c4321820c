"""Compiled per-pixel loops. Constants are float32 throughout, or numba would widen the loops to float64."""

import numpy as np
from numba import njit

from saliflow.core.video import Bytes, Floats

f32 = np.float32
LEVEL = 64
"""The evidence at which a pixel differs from the scenery."""
PEDESTAL = 16
"""Added to luma before scaling it, since ratios of dark pixels are mostly noise."""


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def sum_cells(frame: Bytes, plate: Floats, hidden: Bytes, cell: int, sums: Floats) -> None:
    """Over the pixels not `hidden` of each cell: count, lumas, their products, and chroma differences."""
    rows, columns = sums.shape[1:]
    height, width = hidden.shape
    lines = np.empty((8, width), np.float32)
    for row in range(rows):
        lines[:] = 0
        for y in range(row * height // rows, (row + 1) * height // rows, 2):
            for x in range(width):
                use = f32(hidden[y, x] == 0)
                seen, known = use * (frame[0, y, x] + f32(PEDESTAL)), use * (plate[0, y, x] + f32(PEDESTAL))
                lines[0, x] += use
                lines[1, x] += seen
                lines[2, x] += known
                lines[3, x] += seen * seen
                lines[4, x] += seen * known
                lines[5, x] += known * known
            for channel in range(1, 3):
                for x in range(width):
                    lines[5 + channel, x] += f32(hidden[y, x] == 0) * (frame[channel, y, x] - plate[channel, y, x])
        for kind in range(8):
            for column in range(columns):
                total = f32(0)
                for value in lines[kind, column * width // columns : (column + 1) * width // columns]:
                    total += value
                sums[kind, row, column] = total


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def subtract(frame: Bytes, plate: Floats, gain: Floats, tint: Floats, residual: Floats) -> None:
    """The frame minus the plate in today's light, on flattened planes."""
    for n in range(len(gain)):
        residual[0, n] = frame[0, n] + f32(PEDESTAL) - (plate[0, n] + f32(PEDESTAL)) * gain[n]
    for channel in range(1, 3):
        shift = tint[channel - 1]
        for n in range(len(gain)):
            residual[channel, n] = frame[channel, n] - plate[channel, n] - shift


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def measure_cues(residual: Floats, pooled: Floats, width: int, cues: Floats) -> None:
    """How much luma, chroma, texture and local mean luma differ, on flattened planes."""
    luma, count = residual[0], len(pooled)
    for n in range(count):
        cues[0, n] = abs(luma[n])
    for n in range(count):
        cues[1, n] = abs(residual[1, n]) + abs(residual[2, n])
    for n in range(count):
        cues[3, n] = abs(pooled[n])
    above, left, right, below = luma, luma[width - 1 :], luma[width + 1 :], luma[2 * width :]
    texture = cues[2, width:]
    for n in range(count - 2 * width):
        texture[n] = abs(right[n] - left[n]) + abs(below[n] - above[n])


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def weigh_evidence(
    cues: Floats, spread: Floats, residual: Floats, plate: Floats, gain: Floats, q: Floats, evidence: Bytes, contrast: Bytes
) -> None:
    """Each cue against what is usual at its pixel, together as one byte; `LEVEL` is the decision level."""
    q0, q1, q2, q3, q4, q5, q6, q7, q8, q9, q10, q11, q12 = q[0], q[1], q[2], q[3], q[4], q[5], q[6], q[7], q[8], q[9], q[10], q[11], q[12]
    for n in range(len(gain)):
        lit = (plate[0, n] + f32(PEDESTAL)) * gain[n]
        ratio = residual[0, n] / lit
        floor = q0 + q1 * lit
        shade = min(max(-residual[0, n], f32(0)), q2 * lit)
        luma = (cues[0, n] - q3 * shade) / (floor + q4 * spread[0, n])
        mean = max(cues[3, n] - q3 * shade, f32(0)) / (floor + q5 * spread[3, n])
        red, blue = (plate[1, n] - f32(128)) * ratio, (plate[2, n] - f32(128)) * ratio
        chroma = min(cues[1, n], abs(residual[1, n] - red) + abs(residual[2, n] - blue))
        chroma /= q6 + q7 * spread[1, n] + q10 * shade
        texture = cues[2, n] / (q8 * floor + q9 * spread[2, n])
        total = np.sqrt(max(luma, mean) ** 2 + chroma**2 + min(texture, q11) ** 2)
        evidence[n] = np.uint8(np.int32(min(f32(LEVEL) * q12 * total, f32(255))))
        contrast[n] = np.uint8(np.int32(min(cues[0, n] - q3 * shade + f32(2) * cues[1, n], f32(255))))


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def note_changes(
    luma: Bytes, cues: Floats, spread: Floats, step: float, settled: Bytes, still: Floats
) -> None:
    """Count in `still` the seconds since each pixel last left its `settled` value."""
    seconds = f32(step)
    for n in range(len(luma)):
        moved = abs(f32(luma[n]) - f32(settled[n])) > f32(5) + f32(3) * spread[0, n] + f32(0.2) * cues[0, n]
        settled[n] = luma[n] if moved else settled[n]
        still[n] = f32(0) if moved else still[n] + seconds


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def learn_scenery(
    residual: Floats, cues: Floats, hidden: Bytes, guarded: Bytes, rates: Floats, plate: Floats, spread: Floats
) -> None:
    """Move the plate and the usual size of each cue towards this frame's, where nothing hides them."""
    follow, widen, cap = rates[0], rates[1], rates[2]
    for channel in range(3):
        for n in range(len(hidden)):
            limit = f32(4) + f32(3) * spread[min(channel, 1), n]
            plate[channel, n] += f32(hidden[n] == 0) * follow * min(max(residual[channel, n], -limit), limit)
    for cue in range(4):
        for n in range(len(hidden)):
            usual = spread[cue, n]
            spread[cue, n] += f32(guarded[n] == 0) * widen * (min(cues[cue, n], f32(1) + cap * usual) - usual)
