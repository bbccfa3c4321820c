"""Per-pixel loops, on flattened planes."""

import numpy as np

from saliflow.core.video import Bytes, Floats
from saliflow.pipeline.compiling import kernel

f32 = np.float32
LEVEL = 64
"""The evidence at which a pixel differs from the scenery."""
PEDESTAL = 16
"""Added to luma before scaling it, since ratios of dark pixels are mostly noise."""


@kernel
def subtract(
    frame: Bytes, plate: Floats, gain: Floats, tint: Floats, unseen: Bytes, residual: Floats
) -> None:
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


@kernel
def measure_neighbours(luma: Floats, width: int, cues: Floats) -> None:
    """The size of the gradient and of the 3x3 mean of the luma residual. Both are 0 on the border."""
    texture, mean = cues[0, width + 1 :], cues[1, width + 1 :]
    above, line, below = luma, luma[width:], luma[2 * width :]
    for n in range(len(luma) - 2 * width - 2):
        texture[n] = abs(line[n + 2] - line[n]) + abs(below[n + 1] - above[n + 1])
    for n in range(len(luma) - 2 * width - 2):
        total = above[n] + above[n + 1] + above[n + 2] + line[n] + line[n + 1] + line[n + 2]
        mean[n] = abs(total + below[n] + below[n + 1] + below[n + 2]) * f32(1 / 9)
    for n in range(width, len(luma), width):
        cues[0, n - 1] = cues[0, n] = cues[1, n - 1] = cues[1, n] = 0


@kernel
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
    return float(now / usual)


@kernel
def weigh(
    residual: Floats, cues: Floats, spread: Floats, plate: Floats, gain: Floats, knobs: Floats, out: Bytes
) -> None:
    """Evidence, which is each cue against its tolerance, and the plain contrast, as the two planes of `out`.

    A tolerance has a floor, for a calm pixel, and a multiple of the pixel's spread.
    """
    sensitivity, dimness, agitation, shade_discount = knobs[0], knobs[1], knobs[2], knobs[3]
    wide, narrow = f32(6.5) * agitation, f32(4.3) * agitation
    evidence, contrast = out[0], out[1]
    for n in range(len(gain)):
        lit = (plate[0, n] + f32(PEDESTAL)) * gain[n]
        floor = dimness * (f32(8) + f32(0.057) * lit)
        luma = residual[0, n] ** 2 / (floor**2 + (wide * spread[0, n]) ** 2)
        mean = cues[1, n] ** 2 / (floor**2 + (wide * spread[3, n]) ** 2)
        # Darkening by up to a third may be shade, so most of it is forgiven.
        shade = min(max(-residual[0, n], f32(0)), f32(0.35) * max(lit - f32(PEDESTAL), f32(0)))
        step = abs(residual[0, n]) - shade_discount * shade
        beyond_shade = (max(step, cues[1, n] - shade_discount * shade) / floor) ** 2
        # Shade scales chroma as it scales luma.
        ratio = gain[n] * residual[0, n] / lit
        tinted = abs(residual[1, n]) + abs(residual[2, n])
        shaded = abs(residual[1, n] - (plate[1, n] - f32(128)) * ratio)
        shaded += abs(residual[2, n] - (plate[2, n] - f32(128)) * ratio)
        chroma = min(tinted, shaded) / (f32(7.5) + narrow * spread[1, n] + f32(0.07) * shade)
        # Texture spills over an object's edge, so it can only tip the balance.
        texture = min(cues[0, n] / (f32(1.5) * floor + narrow * spread[2, n]), f32(0.7))
        total = np.sqrt(min(max(luma, mean), beyond_shade) + chroma**2 + texture**2)
        evidence[n] = np.uint8(np.int32(min(f32(LEVEL) * sensitivity * total, f32(255))))
        contrast[n] = np.uint8(np.int32(min(step + f32(2) * tinted, f32(255))))


@kernel
def learn(
    residual: Floats, cues: Floats, hidden: Bytes, guarded: Bytes, rate: float, plate: Floats, spread: Floats
) -> None:
    """Move the plate, where not `hidden`, and the spread, where not `guarded`, towards this frame.

    Steps are capped, so that an object that was missed does little harm.
    """
    share = f32(rate)
    for channel in range(3):
        for n in range(len(hidden)):
            limit = f32(4) + f32(3) * spread[min(channel, 1), n]
            plate[channel, n] += f32(hidden[n] == 0) * share * min(max(residual[channel, n], -limit), limit)
    for cue in range(4):
        first = residual[cue] if cue < 2 else cues[cue - 2]
        second, usual, both = residual[2], spread[cue], f32(cue == 1)
        for n in range(len(hidden)):
            size = min(abs(first[n]) + both * abs(second[n]), f32(1) + f32(2) * usual[n])
            # The floor keeps clear of denormal numbers, which are slow.
            usual[n] = max(usual[n] + f32(guarded[n] == 0) * share * (size - usual[n]), f32(0.05))


@kernel
def trim(evidence: Bytes, core: Bytes, contrast: Bytes, peak: Bytes, trimmed: Bytes) -> None:
    """Outside the `core` of regions, put the decision level at 0.4 of the nearby `peak` contrast."""
    for n in range(len(evidence)):
        limit = f32(LEVEL / 0.4) * contrast[n] / (peak[n] + f32(0.5)) + f32(255) * f32(core[n] >= LEVEL)
        trimmed[n] = np.uint8(np.int32(min(f32(evidence[n]), limit)))
