"""The centre prior: the same blob whatever the video shows."""

import cv2
from pydantic import Field

from saliflow.core.video import Bytes, Floats, FrameSpec, VideoInfo
from saliflow.pipeline.baselines.still import StillMethod


class Center(StillMethod):
    """A fixed central Gaussian. Hard to beat on NSS, and at chance on shuffled AUC."""

    name = "center"

    sigma: float = Field(0.2, ge=0.01, le=10)
    """The Gaussian's deviation along each side, as a fraction of that side."""

    def spec(self, info: VideoInfo) -> FrameSpec:
        return FrameSpec(info.size.within(96), "gray")

    def saliency(self, image: Bytes) -> Floats:
        rows, columns = (cv2.getGaussianKernel(side, self.sigma * side) for side in image.shape)
        return rows * columns.T
