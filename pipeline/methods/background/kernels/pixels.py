"""Per-pixel loops, on flattened planes."""

import numpy as np
from numba import njit

from saliflow.core.video import Bytes, Floats

f32 = np.float32
LEVEL = 64
"""The evidence at which a pixel differs from the scenery."""
PEDESTAL = 16
"""Added to luma before scaling it, since ratios of dark pixels are mostly noise."""


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def subtract(frame: Bytes, plate: Floats, gain: Floats, tint: Floats, unseen: Bytes, residual: Floats) -> None:
    """The frame minus the plate in the present light."""
    for n in range(len(gain)):
        lit = min((plate[0, n] + f32(PEDESTAL)) * gain[n] - f32(PEDESTAL), f32(255))
        # A burnt-out pixel may stay so when the light dims.
        lit = max(lit, min(f32(frame[0, n]), plate[0, n])) if plate[0, n] > f32(245) else lit
        residual[0, n] = f32(unseen[n] == 0) * (frame[0, n] - lit)
    for channel in range(1, 3):
        grey = f32(128) + tint[channel - 1]
        for n in range(len(gain)):
            lit = grey + (plate[channel, n] - f32(128)) * gain[n]
            residual[channel, n] = f32(unseen[n] == 0) * (frame[channel, n] - lit)


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def measure_neighbours(luma: Floats, width: int, cues: Floats) -> None:
    """The size of the gradient and of the 3x3 mean of the luma residual. The first and last lines stay 0."""
    texture, mean = cues[0, width + 1 :], cues[1, width + 1 :]
    above, line, below = luma, luma[width:], luma[2 * width :]
    for n in range(len(luma) - 2 * width - 2):
        texture[n] = abs(line[n + 2] - line[n]) + abs(below[n + 1] - above[n + 1])
    for n in range(len(luma) - 2 * width - 2):
        total = above[n] + above[n + 1] + above[n + 2] + line[n] + line[n + 1] + line[n + 2]
        mean[n] = abs(total + below[n] + below[n + 1] + below[n + 2]) * f32(1 / 9)


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def excess(cue: Floats, spread: Floats, hidden: Bytes) -> float:
    """How large a cue is in this frame against its usual size, on every fifth line outside objects.

    Unlike the others, this loop takes planes as (y, x).
    """
    now = usual = f32(1)
    for y in range(0, len(cue), 5):
        for x in range(cue.shape[1]):
            use, typical = f32(hidden[y, x] == 0), spread[y, x] + f32(0.2)
            now += use * min(abs(cue[y, x]), f32(5) * typical)
            usual += use * typical
    return now / usual


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def weigh(
    residual: Floats, cues: Floats, spread: Floats, plate: Floats, gain: Floats, q: Floats, out: Bytes
) -> None:
    """Evidence, which is each cue against its tolerance, and the plain contrast, as the two planes of `out`."""
    floor0, weber, depth, disc, k, cfloor, kc, cshade, tfloor, kt, tcap, xx, scale = q[0], q[1], q[2], q[3], q[4], q[5], q[6], q[7], q[8], q[9], q[10], q[11], q[12]
    evidence, contrast = out[0], out[1]
    for n in range(len(gain)):
        lit = (plate[0, n] + f32(PEDESTAL)) * gain[n]
        floor = floor0 + weber * lit
        shade = min(max(-residual[0, n], f32(0)), depth * max(lit - f32(PEDESTAL), f32(0)))
        step = abs(residual[0, n]) - disc * shade
        luma = residual[0, n] ** 2 / (floor**2 + (k * spread[0, n]) ** 2)
        mean = cues[1, n] ** 2 / (floor**2 + (k * spread[3, n]) ** 2)
        beyond_shade = (max(step, cues[1, n] - disc * shade) / floor) ** 2
        # Shade scales chroma as it scales luma.
        ratio = gain[n] * residual[0, n] / lit
        tinted = abs(residual[1, n]) + abs(residual[2, n])
        shaded = abs(residual[1, n] - (plate[1, n] - f32(128)) * ratio) + abs(residual[2, n] - (plate[2, n] - f32(128)) * ratio)
        chroma = min(tinted, shaded) / (cfloor + kc * spread[1, n] + cshade * shade)
        texture = min(cues[0, n] / (tfloor * floor + kt * spread[2, n]), tcap)
        total = np.sqrt(min(max(luma, mean), beyond_shade) + chroma**2 + texture**2)
        evidence[n] = np.uint8(np.int32(min(scale * total, f32(255))))
        contrast[n] = np.uint8(np.int32(min(step + f32(2) * tinted, f32(255))))


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def learn(
    residual: Floats, cues: Floats, hidden: Bytes, guarded: Bytes, rate: float, cap: float, plate: Floats, spread: Floats
) -> None:
    """Move the plate, where not `hidden`, and the spread, where not `guarded`, towards this frame."""
    share, most = f32(rate), f32(cap)
    for channel in range(3):
        for n in range(len(hidden)):
            limit = f32(4) + f32(3) * spread[min(channel, 1), n]
            plate[channel, n] += f32(hidden[n] == 0) * share * min(max(residual[channel, n], -limit), limit)
    for cue in range(4):
        first = residual[cue] if cue < 2 else cues[cue - 2]
        second, usual, both = residual[2], spread[cue], f32(cue == 1)
        for n in range(len(hidden)):
            size = min(abs(first[n]) + both * abs(second[n]), f32(1) + most * usual[n])
            # The floor keeps clear of denormal numbers, which are slow.
            usual[n] = max(usual[n] + f32(guarded[n] == 0) * share * (size - usual[n]), f32(0.05))


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def trim(evidence: Bytes, core: Bytes, contrast: Bytes, peak: Bytes, trimmed: Bytes) -> None:
    """Outside the `core` of regions, put the decision level at 0.4 of the nearby `peak` contrast."""
    for n in range(len(evidence)):
        limit = f32(LEVEL / 0.4) * contrast[n] / (peak[n] + f32(0.5)) + f32(255) * f32(core[n] >= LEVEL)
        trimmed[n] = np.uint8(np.int32(min(f32(evidence[n]), limit)))
