"""A part of the picture, given as polygons or as a mask."""

import base64
import math
from typing import Annotated, Self

import cv2
import numpy as np
from pydantic import Field, model_validator

from saliflow.core.errors import InputError
from saliflow.core.settings import Settings
from saliflow.core.video import Bools, Bytes, Size

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Polygon = tuple[tuple[Coordinate, Coordinate], ...]
_SUBPIXEL_BITS = 4
_SHAPE_TOLERANCE = 0.03


class Region(Settings):
    """The union of some polygons and a mask."""

    polygons: tuple[Polygon, ...] = ()
    """Corners as (x, y) in source pixels."""
    mask: str = ""
    """A PNG in base64, so that the region can be stored and hashed. It has the frame's shape, at any size."""

    @model_validator(mode="after")
    def _enclose_pixels(self) -> Self:
        for polygon in self.polygons:
            if len(polygon) < 3:
                raise ValueError(
                    "give three or more corners as one quoted text, such as '0,0 50,0 50,80 0,80'"
                )
            if np.abs(polygon).max() <= 1:
                raise ValueError("its corners look like fractions of the frame. They must be in pixels")
        return self

    @classmethod
    def from_mask(cls, inside: Bools) -> Self:
        _, png = cv2.imencode(".png", inside.astype(np.uint8) * 255, [cv2.IMWRITE_PNG_BILEVEL, 1])
        return cls(mask=base64.b64encode(png.tobytes()).decode())

    def raster(self, source: Size, size: Size) -> Bytes:
        """255 inside and 0 outside, on a grid of `size` laid over frames of size `source`."""
        inside: Bytes = np.zeros(size, np.uint8)
        if self.mask:
            image = cv2.imdecode(np.frombuffer(base64.b64decode(self.mask), np.uint8), cv2.IMREAD_GRAYSCALE)
            assert image is not None
            high, wide = image.shape
            if not math.isclose(wide / high, source.width / source.height, rel_tol=_SHAPE_TOLERANCE):
                raise InputError(
                    f"the region's mask is {wide}x{high}, which is not the shape of the "
                    f"{source.width}x{source.height} picture"
                )
            inside[cv2.resize(image, size[::-1], interpolation=cv2.INTER_AREA) >= 128] = 255
        scale = np.divide(size, source)[::-1]
        for polygon in self.polygons:
            corners = ((np.array(polygon) + 0.5) * scale - 0.5) * 2**_SUBPIXEL_BITS
            cv2.fillPoly(inside, [np.rint(corners).astype(np.int32)], (255,), shift=_SUBPIXEL_BITS)
        return inside
