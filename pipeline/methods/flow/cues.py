"""What one frame and its neighbours say about where an object is."""

import cv2
import numpy as np

from saliflow.core.pixels import resize
from saliflow.core.video import Bytes, Floats, Size
from saliflow.pipeline.methods.flow.filters import (
    EdgeAwareBlur,
    barrier_distance,
    colour_distance,
    peak,
    quantile,
    ramp,
)
from saliflow.pipeline.methods.flow.kernels import CHANNEL_WEIGHTS
from saliflow.pipeline.methods.flow.motion import FrameMotion
from saliflow.pipeline.optical_flow import warp

NOISE_LEVELS = 4.0
"""Colour distance that sensor noise and compression account for."""
PATCH = (9, 9)
LEAST_ENCLOSURE_LEVELS = 5


def own_speed(motion: FrameMotion) -> Floats:
    """Pixels a frame by which a region moves against both the camera and its surroundings.

    Parallax changes smoothly out to the border, so the barrier distance discounts it.
    """
    across, down = (
        barrier_distance(part, border_share=0.5) for part in cv2.split(motion.flow - motion.camera)
    )
    return cv2.magnitude(across, down)


def error_both_ways(camera_error: Floats, image: Bytes, later: Bytes, later_motion: FrameMotion) -> Floats:
    """The camera error, less where the next frame matches, as background that was just uncovered does.

    A tenth stays, because every pixel of a plain object matches in one direction or the other.
    """
    ahead = colour_distance(image, warp(later, -later_motion.camera))
    return 0.1 * camera_error + 0.9 * np.minimum(camera_error, ahead)


def enclosure(image: Bytes) -> Floats:
    """How strongly colour edges separate each pixel from the border."""
    luma, *chroma = cv2.split(cv2.GaussianBlur(image.astype(np.float32), (5, 5), 1))
    # Video keeps chroma at half size anyway.
    red, blue = (barrier_distance(np.ascontiguousarray(plane[::2, ::2])) for plane in chroma)
    colour = resize(CHANNEL_WEIGHTS[1] * red + CHANNEL_WEIGHTS[2] * blue, Size(*luma.shape))
    return barrier_distance(luma) + colour + LEAST_ENCLOSURE_LEVELS


def flow_gain(motion: FrameMotion) -> Floats:
    """From 0 to 1: how clearly the flow fits each patch better than the camera's motion does.

    Noise and plain surfaces give flow too, but following it gains nothing.
    """
    camera, own = (cv2.blur(error, PATCH) for error in (motion.camera_error, motion.flow_error))
    typical = quantile(own[::8, ::8], 0.5)
    # Resampling alone leaves errors on sharp edges.
    expected = motion.texture / 8 + (NOISE_LEVELS + 2 * typical)
    return ramp((camera - own) / (camera + own + expected), 0.1, 0.3)


def trust(motion: FrameMotion, camera_error: Floats, gain: Floats) -> Floats:
    """High where the flow matches a pixel and the camera's motion does not.

    Flow spills past an object's outline and is arbitrary on plain surfaces; both score low.
    """
    return camera_error / (camera_error + motion.flow_error + NOISE_LEVELS) * (0.2 + cv2.blur(gain, (15, 15)))


def proven_speed(speed: Floats, gain: Floats) -> Floats:
    return cv2.blur(speed * gain, PATCH)


def presence(proven: Floats, *, min_speed: float) -> float:
    """From 0 to 1: whether anything in the frame moves by itself."""
    return float(np.interp(proven.max(), (min_speed / 3, min_speed), (0, 1))) ** 2


def nearness(proven: Floats, *, min_speed: float) -> Floats:
    """1 around proven motion and 0.3 far from it, so that one moving speck does not light the rest."""
    near = cv2.dilate(ramp(proven, min_speed / 6, min_speed / 2), np.ones((25, 25), np.uint8))
    return 0.3 + 0.7 * cv2.blur(near, (21, 21))


def evidence(image: Bytes, speed: Floats) -> Floats:
    """From 0 to 1: enclosed regions that move by themselves, relative to the strongest of them."""
    strength = EdgeAwareBlur(image, reach=10)(speed) * enclosure(image)
    return cv2.sqrt(np.minimum(strength * (1 / (peak(strength) + 1e-6)), 1))
