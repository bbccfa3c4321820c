"""Per-pixel loops, on flattened planes."""

import numpy as np

from saliflow.core.video import Bytes, Floats
from saliflow.pipeline.compiling import kernel

f32 = np.float32
LEVEL = 64
"""The evidence at which a pixel differs from the background."""
PEDESTAL = 16
"""Added to luma before scaling it, since ratios of dark pixels are mostly noise."""
GREY = 128
STEPS_PER_LEVEL = 4
"""Noise levels that are kept as bytes have this resolution."""

BURNT_OUT_LEVEL = 245
_SAMPLED_LINES, _OUTLIER_NOISES, _ROUNDING_LEVELS = 5, f32(5), f32(0.2)

# A cue's tolerance is a floor in grey levels, and a multiple of its noise level.
_LUMA_FLOOR_LEVELS, _LUMA_FLOOR_SHARE, _LUMA_NOISES = (
    f32(8),
    f32(0.057),
    f32(6.5),
)  # a share of the brightness
_CHROMA_FLOOR_LEVELS, _CHROMA_NOISES = f32(7.5), f32(4.3)
_GRADIENT_FLOORS, _GRADIENT_NOISES, _MOST_GRADIENT_EVIDENCE = f32(1.5), f32(4.3), f32(0.7)
_DEEPEST_SHADOW_SHARE = f32(0.35)  # of the brightness
_SHADOW_TINT_SHARE = f32(0.07)  # of the darkening
_CHROMA_CONTRAST_WEIGHT = f32(2)
_FAINT_SHARE = f32(0.5)  # what solitude takes off the floor
_STRONG_FLOORS = f32(3)
CELL_PIXELS = 8

# The most that one frame is believed when learning.
_IMAGE_STEP_LEVELS, _IMAGE_STEP_NOISES = f32(4), f32(3)
_NOISE_STEP_LEVELS, _NOISE_STEP_NOISES = f32(1), f32(2)
_BIAS_RATE, _ONE_SIDED_BIAS, _ONE_SIDED_NOISE_LEVELS = f32(0.2), f32(0.75), f32(2)
_LEAST_NOISE_LEVELS = f32(0.05)  # clear of denormal numbers, which are slow


@kernel
def alike(one: Bytes, other: Bytes, levels: int) -> bool:
    """Whether two frames (channel, y, x) differ nowhere by more than `levels`. The first lines mostly settle it."""
    for channel in range(len(one)):
        for y in range(one.shape[1]):
            first, second, most = one[channel, y], other[channel, y], np.uint8(0)
            for x in range(len(first)):
                most = max(most, np.uint8(max(first[x], second[x]) - min(first[x], second[x])))
            if most > levels:
                return False
    return True


@kernel
def subtract(
    frame: Bytes, image: Floats, gain: Floats, tint: Floats, unseen: Bytes, residual: Floats
) -> None:
    """The frame minus the background image in the present light."""
    for n in range(len(gain)):
        lit = min((image[0, n] + f32(PEDESTAL)) * gain[n] - f32(PEDESTAL), f32(255))
        # A burnt-out pixel may stay so when the light dims.
        lit = max(lit, min(f32(frame[0, n]), image[0, n])) if image[0, n] > f32(BURNT_OUT_LEVEL) else lit
        residual[0, n] = f32(unseen[n] == 0) * (frame[0, n] - lit)
    for channel in range(1, 3):
        grey = f32(GREY) + tint[channel - 1]
        for n in range(len(gain)):
            lit = grey + (image[channel, n] - f32(GREY)) * gain[n]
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
def noise_ratio(cue: Floats, noise: Floats, hidden: Bytes) -> float:
    """How large a cue is in this frame against its usual size, on some lines outside objects.

    Unlike the others, this loop takes planes as (y, x).
    """
    now = usual = f32(1)
    for y in range(0, len(cue), _SAMPLED_LINES):
        for x in range(cue.shape[1]):
            use, typical = f32(hidden[y, x] == 0), noise[y, x] + _ROUNDING_LEVELS
            now += use * min(abs(cue[y, x]), _OUTLIER_NOISES * typical)
            usual += use * typical
    return float(now / usual)


@kernel
def count_strong(
    residual: Floats, noise: Floats, image: Floats, brightness: np.float32, cells: Floats
) -> None:
    """Count in `cells` of `CELL_PIXELS` a side about how many pixels differ strongly. Takes planes as (y, x)."""
    counts = np.empty(cells.shape[1] * CELL_PIXELS, np.float32)
    for row in range(len(cells)):
        counts[:] = 0
        for y in range(row * CELL_PIXELS, min((row + 1) * CELL_PIXELS, len(image)), 2):
            for x in range(image.shape[1]):
                floor = brightness * (_LUMA_FLOOR_LEVELS + _LUMA_FLOOR_SHARE * (image[y, x] + f32(PEDESTAL)))
                counts[x] += f32(2) * f32(
                    abs(residual[y, x]) > _STRONG_FLOORS * floor + _LUMA_NOISES * noise[y, x]
                )
        for column in range(cells.shape[1]):
            total = f32(0)
            for x in range(CELL_PIXELS):
                total += counts[column * CELL_PIXELS + x]
            cells[row, column] = total


@kernel
def weigh(
    residual: Floats,
    cues: Floats,
    noise: Floats,
    image: Floats,
    gain: Floats,
    slack: Bytes,
    solitude: Bytes,
    sensitivity: np.float32,
    brightness: np.float32,
    noise_scale: np.float32,
    shadow_discount: np.float32,
    out: Bytes,
) -> None:
    """Evidence, which is each cue against its tolerance, and the plain contrast, as the two planes of `out`.

    A tolerance has a floor, for a calm pixel, and a multiple of the pixel's noise level. The floor allows for
    the shadows and reflections of objects, so in `solitude` it is lower, and faint objects are found.
    """
    luma_noises = _LUMA_NOISES * noise_scale
    chroma_noises, gradient_noises = _CHROMA_NOISES * noise_scale, _GRADIENT_NOISES * noise_scale
    # A high sensitivity has lowered the floor already.
    faint_share = _FAINT_SHARE / max(sensitivity, f32(1))
    evidence, contrast = out[0], out[1]
    for n in range(len(gain)):
        lit = (image[0, n] + f32(PEDESTAL)) * gain[n]
        alone = solitude[n] * f32(1 / 255)
        floor = brightness * (_LUMA_FLOOR_LEVELS + _LUMA_FLOOR_SHARE * lit) * (f32(1) - faint_share * alone)
        floor += slack[n] * f32(1 / 255) * lit
        discount = shadow_discount * (f32(1) - alone)
        luma = residual[0, n] ** 2 / (floor**2 + (luma_noises * noise[0, n]) ** 2)
        mean = cues[1, n] ** 2 / (floor**2 + (luma_noises * noise[3, n]) ** 2)
        # Darkening by up to a third may be shade, so most of it is forgiven.
        shade = min(max(-residual[0, n], f32(0)), _DEEPEST_SHADOW_SHARE * max(lit - f32(PEDESTAL), f32(0)))
        step = abs(residual[0, n]) - discount * shade
        beyond_shade = (max(step, cues[1, n] - discount * shade) / floor) ** 2
        # Shade scales chroma as it scales luma.
        ratio = gain[n] * residual[0, n] / lit
        tinted = abs(residual[1, n]) + abs(residual[2, n])
        shaded = abs(residual[1, n] - (image[1, n] - f32(GREY)) * ratio)
        shaded += abs(residual[2, n] - (image[2, n] - f32(GREY)) * ratio)
        chroma = min(tinted, shaded) / (
            _CHROMA_FLOOR_LEVELS + chroma_noises * noise[1, n] + _SHADOW_TINT_SHARE * shade
        )
        # Texture spills over an object's edge, so it can only tip the balance.
        texture = min(
            cues[0, n] / (_GRADIENT_FLOORS * floor + gradient_noises * noise[2, n]), _MOST_GRADIENT_EVIDENCE
        )
        total = np.sqrt(min(max(luma, mean), beyond_shade) + chroma**2 + texture**2)
        evidence[n] = np.uint8(np.int32(min(f32(LEVEL) * sensitivity * total, f32(255))))
        contrast[n] = np.uint8(np.int32(min(step + _CHROMA_CONTRAST_WEIGHT * tinted, f32(255))))


@kernel
def learn(
    residual: Floats,
    cues: Floats,
    hidden: Bytes,
    no_noise: Bytes,
    rate: float,
    image: Floats,
    noise: Floats,
    bias: Floats,
) -> None:
    """Move the background image, where not `hidden`, and the noise level, where not `no_noise`, towards this frame.

    Steps are capped, so that an object that was missed does little harm. Noise falls on both sides of the
    image, so a residual that keeps its sign, as `bias` tells, hardly raises the noise level: something is creeping.
    """
    share = f32(rate)
    for channel in range(3):
        for n in range(len(hidden)):
            limit = _IMAGE_STEP_LEVELS + _IMAGE_STEP_NOISES * noise[min(channel, 1), n]
            image[channel, n] += f32(hidden[n] == 0) * share * min(max(residual[channel, n], -limit), limit)
    for n in range(len(hidden)):
        bias[n] += _BIAS_RATE * (f32(2) * f32(residual[0, n] > f32(0)) - f32(1) - bias[n])
    for cue in range(4):
        first = residual[cue] if cue < 2 else cues[cue - 2]
        second, usual, both = residual[2], noise[cue], f32(cue == 1)
        for n in range(len(hidden)):
            size = min(
                abs(first[n]) + both * abs(second[n]), _NOISE_STEP_LEVELS + _NOISE_STEP_NOISES * usual[n]
            )
            size = (
                min(size, max(usual[n], _ONE_SIDED_NOISE_LEVELS)) if abs(bias[n]) > _ONE_SIDED_BIAS else size
            )
            usual[n] = max(usual[n] + f32(no_noise[n] == 0) * share * (size - usual[n]), _LEAST_NOISE_LEVELS)
