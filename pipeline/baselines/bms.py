"""Zhang and Sclaroff, "Exploiting surroundedness for saliency detection: a Boolean map approach", 2016."""

import cv2
import numpy as np
from pydantic import Field

from saliflow.core.pixels import stretch
from saliflow.core.video import Bytes, Floats, FrameSpec, VideoInfo
from saliflow.pipeline.baselines.still import StillMethod


class Bms(StillMethod):
    """Boolean map saliency: regions that are surrounded at many thresholds (Zhang and Sclaroff 2016)."""

    name = "bms"

    longest: int = Field(200, ge=16, le=4096)
    """The longer side of the working frame, in pixels."""
    step: int = Field(8, ge=1, le=128)
    """Levels between thresholds, of 255."""
    dilation: int = Field(3, ge=0, le=100)
    """Working pixels by which each surrounded region grows before it is weighed."""
    blur: float = Field(4.5, gt=0, le=100)
    """The deviation of the final Gaussian, in working pixels."""

    def spec(self, info: VideoInfo) -> FrameSpec:
        return FrameSpec(info.size.within(self.longest), "rgb")

    def saliency(self, image: Bytes) -> Floats:
        attention = np.zeros(image.shape[:2], np.float32)
        square = np.ones((2 * self.dilation + 1,) * 2, np.uint8)
        for channel in whitened_channels(image):
            for level in range(0, 255, self.step):
                above = (channel > level).view(np.uint8)
                for boolean_map in (above, 1 - above):
                    regions = cv2.dilate(surrounded(boolean_map), square)
                    if area := cv2.countNonZero(regions):
                        # Dividing by the L2 norm favours small, rare regions.
                        attention += regions * np.float32(area**-0.5)
        return cv2.GaussianBlur(attention, (0, 0), self.blur)


def whitened_channels(rgb: Bytes) -> list[Bytes]:
    """Lab, decorrelated, so that thresholds sample the frame's colours evenly."""
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab).astype(np.float32)
    covariance = np.cov(lab.reshape(-1, 3), rowvar=False, bias=True)
    variances, axes = np.linalg.eigh(covariance + 50 * np.eye(3))
    whitened = cv2.transform(lab, axes / np.sqrt(variances) @ axes.T)
    return [cv2.medianBlur(stretch(channel), 3) for channel in cv2.split(whitened)]


def surrounded(boolean_map: Bytes) -> Bytes:
    """The regions of ones that do not touch the border."""
    framed = cv2.copyMakeBorder(boolean_map, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(1,))
    cv2.floodFill(framed, None, (0, 0), (0,), flags=8)
    return framed[1:-1, 1:-1]
