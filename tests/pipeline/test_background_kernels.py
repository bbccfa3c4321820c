"""The compiled loops of `background`, held against OpenCV and SciPy."""

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from saliflow.core.pixels import enlarge_into, resize
from saliflow.core.video import Size
from saliflow.pipeline.methods.background.kernels.filters import clean
from saliflow.pipeline.methods.background.kernels.runs import fill_holes
from saliflow.pipeline.methods.background.regions import Regions, grow

SQUARE = np.ones((3, 3), np.uint8)


@st.composite
def images(draw, count=1):
    shape = (count, draw(st.integers(1, 30)), draw(st.integers(1, 150)))
    return np.random.default_rng(draw(st.integers(0, 999))).integers(256, size=shape, dtype=np.uint8)


@st.composite
def masks(draw):
    return (draw(images())[0] < draw(st.sampled_from([0, 20, 110, 160, 230, 256]))) * np.uint8(255)


@given(images(), st.integers(1, 3))
def test_growing_is_dilation(planes, pixels):
    np.testing.assert_array_equal(grow(planes[0], pixels), cv2.dilate(planes[0], SQUARE, iterations=pixels))


@given(images(3), st.booleans())
def test_cleaning_is_a_median_a_closing_a_blur_and_a_trim(planes, trim_halos):
    evidence, contrast, solitude = planes
    evidence |= 64  # rows far from any region are left at the median
    closed = cv2.morphologyEx(np.minimum(cv2.medianBlur(evidence, 3), 128), cv2.MORPH_CLOSE, SQUARE)
    smooth = cv2.GaussianBlur(closed, (3, 3), 0, borderType=cv2.BORDER_REPLICATE)
    is_halo = (cv2.erode(smooth, SQUARE) < 64 + solitude // 8) & trim_halos
    expected = np.where(
        is_halo, np.minimum(smooth, 160.0 * contrast / (cv2.dilate(contrast, SQUARE) + 0.5)), smooth
    )
    assert np.abs(clean(evidence, contrast, solitude, trim_halos) - expected).max() <= 1


@given(masks(), st.integers(0, 2))
def test_regions_are_the_connected_parts(mask, margin):
    regions, (labels, count) = Regions(mask), ndimage.label(mask, SQUARE)
    assert regions.count == count + 1
    np.testing.assert_array_equal(regions.labels, labels.ravel())
    np.testing.assert_array_equal(regions.where, np.flatnonzero(mask))
    chosen = np.arange(regions.count) % 3 == 1
    expected = ndimage.maximum_filter(chosen[labels] * 255, 2 * margin + 1, mode="constant")
    np.testing.assert_array_equal(regions.select(chosen, margin), expected)


@given(masks())
def test_only_holes_are_filled(mask):
    saliency = np.zeros_like(mask)
    fill_holes(saliency.ravel(), mask, np.full(mask.size, 30, np.uint8))
    np.testing.assert_array_equal(saliency, 150 * (ndimage.binary_fill_holes(mask) & (mask == 0)))


@given(images(), st.sampled_from([1, 2, 4, 2.5]), st.lists(st.integers(0, 30), min_size=4, max_size=4))
def test_enlarging_only_what_is_not_empty_changes_nothing(planes, factor, edges):
    saliency, window = np.zeros_like(planes[0]), np.s_[edges[0] : edges[1], edges[2] : edges[3]]
    saliency[window] = planes[0][window]
    size = Size(*saliency.shape).scaled(factor)
    np.testing.assert_array_equal(enlarge_into(np.zeros(size, np.uint8), saliency), resize(saliency, size))
