"""Resizing and colour conversion, done one way everywhere so that every source gives like frames."""

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats, FrameSpec, Size


def resize(image: Bytes, size: Size) -> Bytes:
    """`image` (y, x[, channel]) at `size`: averaged when shrinking, interpolated when enlarging."""
    # Exact halving has a vectorised path, several times faster than a general area average.
    while image.shape[0] >= 2 * size.height and image.shape[1] >= 2 * size.width:
        half = (image.shape[1] // 2, image.shape[0] // 2)
        image = cv2.resize(image, half, interpolation=cv2.INTER_LINEAR)
    if image.shape[:2] == size:
        return image
    return cv2.resize(image, size[::-1], interpolation=cv2.INTER_LINEAR)


def enlarge_into(large: Bytes, saliency: Bytes) -> Bytes:
    """`resize` a map into an image of zeros. At a whole factor, only the part that is not empty takes time."""
    factor = max(1, len(large) // len(saliency))
    if large.shape != (factor * saliency.shape[0], factor * saliency.shape[1]) or saliency.dtype != np.uint8:
        large[:] = resize(saliency, Size(*large.shape))
        return large
    left, top, width, height = cv2.boundingRect(saliency)
    if width:
        left, top, right, bottom = max(left - 1, 0), max(top - 1, 0), left + width + 1, top + height + 1
        window = large[factor * top : factor * bottom, factor * left : factor * right]
        cv2.resize(saliency[top:bottom, left:right], window.shape[::-1], window)
    return large


def conform(image: Bytes, spec: FrameSpec) -> Bytes:
    """A uint8 grey (y, x) or RGB (y, x, 3) image in the size and layout of `spec`."""
    if spec.pixels == "gray" and image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    image = np.ascontiguousarray(resize(image, spec.size))
    if spec.pixels == "gray":
        return image
    if image.ndim == 2:
        image = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    return image if spec.pixels == "rgb" else planar(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb))


def planar(image: Bytes) -> Bytes:
    """(y, x, channel) as contiguous (channel, y, x)."""
    planes = np.empty((image.shape[2], *image.shape[:2]), image.dtype)
    cv2.split(image, list(planes))
    return planes


def ycc_to_rgb(planes: Bytes) -> Bytes:
    return cv2.cvtColor(cv2.merge(list(planes)), cv2.COLOR_YCrCb2RGB)


def to_lab(rgb: Bytes) -> Floats:
    """float32 CIE Lab (y, x, 3), with L from 0 to 100, of a uint8 RGB frame."""
    return cv2.cvtColor(rgb * np.float32(1 / 255), cv2.COLOR_RGB2Lab)


def stretch(values: Bytes) -> Bytes:
    """Any real map as uint8 running from 0 to 255. A constant map becomes 0."""
    return cv2.normalize(values, np.empty(values.shape, np.uint8), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def encode_image(image: Bytes, suffix: str, *, quality: int = 95) -> bytes:
    """A grey or RGB image as the content of a .png file, or of a .jpg file of that `quality`."""
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == ".jpg" else []
    return cv2.imencode(suffix, bgr, options)[1].tobytes()
