"""Running a method on RGB frames in memory, and scoring its maps."""

import numpy as np
from panning import frames_for

from saliflow.core.pixels import resize


def prepare(method, images, fps):
    """The frames as `method` wants them, and their description."""
    frames, info = frames_for(method, images, fps)
    return list(frames), info


def full_maps(method, frames, info):
    return np.array([resize(row["saliency"], info.size) for row in method.maps(iter(frames), info)])


def maps_of(method, images, fps=15):
    return full_maps(method, *prepare(method, images, fps))


def f_measure(maps, masks):
    found, masks = maps >= 128, np.asarray(masks)
    return 2 * np.count_nonzero(found & masks) / (np.count_nonzero(found) + np.count_nonzero(masks))
