"""Hou and Zhang, "Saliency detection: a spectral residual approach", CVPR 2007."""

import cv2
import numpy as np
from pydantic import Field
from scipy import fft, ndimage

from saliflow.core.video import Bytes, Floats, FrameSpec, VideoInfo
from saliflow.pipeline.baselines.still import StillMethod


class SpectralResidual(StillMethod):
    """What is left of a frame when the smooth part of its log spectrum is removed (Hou and Zhang 2007)."""

    name = "spectral-residual"

    longest: int = Field(64, ge=8, le=4096)
    """The longer side of the working frame, in pixels. It sets the scale of what stands out."""
    blur: float = Field(2.5, gt=0, le=100)
    """The deviation of the final Gaussian, in working pixels."""

    def spec(self, info: VideoInfo) -> FrameSpec:
        return FrameSpec(info.size.within(self.longest), "gray")

    def saliency(self, image: Bytes) -> Floats:
        if image.min() == image.max():
            return np.zeros(image.shape)
        spectrum = fft.fft2(image)
        # The added 1 keeps the exact zeros of synthetic pictures from ruling the local mean.
        typical = ndimage.uniform_filter(np.log1p(np.abs(spectrum)), 3, mode="wrap")
        energy = np.abs(fft.ifft2(spectrum * np.exp(-typical))) ** 2
        return cv2.GaussianBlur(energy, (0, 0), self.blur)
