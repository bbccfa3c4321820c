"""What their borders and texture say about regions: whether something has come or left, or the light has changed."""

from functools import cached_property

import numpy as np

from saliflow.core.video import Bools, Bytes, Floats
from saliflow.pipeline.methods.background.kernels.regions import OUTLINE, sum_outlines
from saliflow.pipeline.methods.background.regions import Regions, flat

# One image has the outline if it has this many times the other's edges, and this share of the border besides.
_OUTLINE_RATIO, _OUTLINE_SHARE, _CHANCE_EDGE_PIXELS = 2, 0.3, 2
# A border is soft if its step is less than this share of the residual within.
_SOFT_STEP_SHARE, _TRANSPARENT_SOFT_STEP_SHARE = 0.5, 0.8
_TRANSPARENT_CORRELATION, _TRANSLUCENT_CORRELATION, _LEAST_TEXTURE_SQUARED_LEVELS = 0.78, 0.55, 50
_LEAST_TEXTURE_PIXELS = 25  # fewer are alike by chance
_SLIVER_PIXELS = 4  # across


class Outlines:
    """Each property has a value for each of `regions`. `mask` covers all that is not background."""

    def __init__(self, regions: Regions, mask: Bytes, frame: Bytes, residual: Floats) -> None:
        self._sums = sums = np.zeros(regions.count, OUTLINE)
        sum_outlines(
            regions.where, regions.labels, mask.ravel(), flat(frame), flat(residual), mask.shape[1], sums
        )
        self._free, self._border = sums["free"], sums["free"] + sums["shared"]
        self._in_frame, self._in_background = sums["in_frame"], sums["in_background"]
        common = (sums["common_texture"] - _LEAST_TEXTURE_SQUARED_LEVELS) * (
            sums["area"] >= _LEAST_TEXTURE_PIXELS
        )
        self._correlation = common / np.sqrt(sums["frame_texture"] * sums["background_texture"] + 1)

    @property
    def ghost(self) -> Bools:
        """Outlined in the background image but not in the frame: something has left."""
        margin = _OUTLINE_SHARE * self._border + _CHANCE_EDGE_PIXELS
        return self._in_background > _OUTLINE_RATIO * self._in_frame + margin

    @cached_property
    def solid(self) -> Bools:
        """Outlined in the frame but not in the background image: something has come."""
        return self._in_frame > _OUTLINE_RATIO * self._in_background + _OUTLINE_SHARE * self._free

    @property
    def plausible(self) -> Bools:
        """Outlined more in the frame than in the background image."""
        return self._in_frame > self._in_background

    @cached_property
    def own_share(self) -> Floats:
        """By how much it is, from -1 to 1."""
        return (self._in_frame - self._in_background) / (self._free + _CHANCE_EDGE_PIXELS)

    @cached_property
    def thick(self) -> Bools:
        """More than the sliver that an edge makes when it shifts a little."""
        return 2 * self._sums["area"] > _SLIVER_PIXELS * self._border

    @property
    def darker(self) -> Bools:
        return self._sums["brightening"] < 0

    @cached_property
    def transparent(self) -> Bools:
        """Letting the background's texture through."""
        return self._correlation > _TRANSPARENT_CORRELATION

    @property
    def soft(self) -> Bools:
        """Fading out as moving light and shade do: at the border, or from the middle if texture shows through."""
        sums = self._sums
        share = np.where(self.transparent, _TRANSPARENT_SOFT_STEP_SHARE, _SOFT_STEP_SHARE)
        blurred = sums["step"] < share * sums["depth"]
        tapering = sums["step"] * sums["area"] < _SOFT_STEP_SHARE * sums["residual"] * self._free
        return (blurred | tapering & (self._correlation > _TRANSLUCENT_CORRELATION)) & (
            self._free > sums["shared"]
        )
