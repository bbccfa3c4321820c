import heapq

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from troubles import generated_backdrop

from saliflow.core.video import Size
from saliflow.pipeline.methods.flow import colours, kernels
from saliflow.pipeline.methods.flow.filters import EdgeAwareBlur, barrier_distance
from saliflow.pipeline.methods.flow.motion import CameraModel
from saliflow.pipeline.methods.flow.recursion import running_sums
from saliflow.pipeline.optical_flow import OpticalFlow, warp

PICTURE = generated_backdrop((96, 128))[..., 0].copy()


@pytest.mark.parametrize("halvings", [0, 1])
def test_optical_flow_recovers_a_shift_and_warp_undoes_it(halvings):
    moved = np.roll(PICTURE, (-2, 3), axis=(0, 1))
    flow = OpticalFlow(halvings=halvings, refinements=2)(PICTURE, moved)
    assert np.abs(flow[8:-8, 8:-8] - (3, -2)).mean() < 0.25
    assert cv2.absdiff(warp(moved, flow), PICTURE)[8:-8, 8:-8].mean() < 2


@given(st.integers(1, 40), st.integers(1, 220), st.integers(0, 2))
def test_optical_flow_takes_any_size_and_keeps_no_state(height, width, halvings):
    first, second = np.random.default_rng(0).integers(0, 256, (2, height, width), np.uint8)
    used, moved = OpticalFlow(halvings=halvings), np.roll(PICTURE, 2, axis=1)
    flow = used(first, second)
    assert flow.shape == (height, width, 2)
    assert np.isfinite(flow).all()
    assert np.array_equal(used(PICTURE, moved), OpticalFlow(halvings=halvings)(PICTURE, moved))


def exact_barriers(values):
    """For every lower bound, the least upper bound of a path from the border, by Dijkstra's search."""
    height, width = values.shape
    best = np.full(values.shape, np.inf)
    border = [(y, x) for y, x in np.ndindex(height, width) if y in (0, height - 1) or x in (0, width - 1)]
    for low in np.unique(values):
        queue, seen = sorted((values[at], at) for at in border), set()
        while queue:
            high, (y, x) = heapq.heappop(queue)
            if (y, x) not in seen and values[y, x] >= low:
                seen.add((y, x))
                best[y, x] = min(best[y, x], high - low)
                for at in ((y + 1, x), (y - 1, x), (y, x + 1), (y, x - 1)):
                    if 0 <= at[0] < height and 0 <= at[1] < width:
                        heapq.heappush(queue, (max(high, values[at]), at))
    return best


@given(st.integers(0, 1000))
def test_barrier_distance_is_a_close_upper_bound_of_the_exact_one(seed):
    values = np.random.default_rng(seed).integers(0, 8, (7, 9)).astype(np.float32)
    excess = barrier_distance(values) - exact_barriers(values)
    assert excess.min() >= 0
    assert excess.mean() < 0.3


def test_a_region_on_the_border_keeps_its_share_of_the_distance():
    values = np.zeros((12, 12), np.float32)
    values[4:8, :5] = 8
    assert barrier_distance(values)[5, 3] == 0
    assert barrier_distance(values, border_share=0.75)[5, 3] == 2


def test_edge_aware_blur_smooths_within_regions_but_not_across_them():
    image = np.zeros((30, 40, 3), np.uint8)
    image[:, 20:] = 200
    values = np.random.default_rng(0).normal(0, 0.3, (30, 40)).astype(np.float32) + (image[..., 0] > 0)
    assert np.abs(EdgeAwareBlur(image, reach=10)(values) - (image[..., 0] > 0)).max() < 0.08


def test_carrying_forward_is_a_warp_and_backward_its_adjoint():
    rng = np.random.default_rng(0)
    first, second = rng.random((2, 12, 15, 3), np.float32)
    flow, kept = np.zeros((12, 15, 2), np.float32), rng.random((12, 15), np.float32)
    flow[3:-3, 3:-3] = rng.integers(-16, 16, (6, 9, 2)) / 8
    fetched, given = np.zeros((2, *first.shape), np.float32)
    kernels.carry_along_flow(second.ravel(), flow, kept, (0, 1, 2), True, fetched.ravel())
    kernels.carry_along_flow(first.ravel(), flow, kept, (0, 1, 2), False, given.ravel())
    np.testing.assert_allclose(fetched, warp(second, flow) * kept[..., None], atol=1e-5)
    assert np.vdot(given, second) == pytest.approx(np.vdot(first, fetched), rel=1e-5)


def test_camera_model_ignores_a_large_object_and_a_plain_sky():
    y, x = np.indices((90, 160), np.float32)
    camera = np.dstack([3 + 0.02 * x + 4e-5 * x * x, 0.02 * y - 1])
    flow, relief = camera.copy(), np.full((90, 160), 20, np.float32)
    flow[50:80, 55:105] += (4, -3)
    flow[:45], relief[:45] = 0, 0
    assert np.abs(CameraModel(Size(90, 160))(flow, relief) - camera).max() < 0.1


def test_object_share_is_the_fraction_of_a_colour_that_lies_on_objects():
    image = np.full((40, 60, 3), 128, np.uint8)
    image[:, :20], image[:, 20:40] = (30, 170, 100), (220, 90, 160)
    objectness = np.zeros((40, 60), np.float32)
    objectness[:, :25] = 1
    bins, counts = colours.count_colours(image, objectness)
    share = colours.object_share(counts)[bins]
    assert share[0, [0, 30, 50]] == pytest.approx([1, 0.25, 0], abs=0.01)


@given(st.lists(st.floats(0, 9), max_size=25), st.integers(0, 6))
def test_running_sums_equal_the_direct_sums(terms, ahead):
    results = running_sums(
        enumerate(terms), lambda _, past: past / 2, lambda _, future: future / 3, ahead=ahead
    )
    items = []
    for index, total in results:
        end = (index // ahead + 2) * ahead if ahead else index + 1
        weighted = (term / (2 if at < index else 3) ** abs(at - index) for at, term in enumerate(terms[:end]))
        assert total == pytest.approx(sum(weighted))
        items.append(index)
    assert items == list(range(len(terms)))


def test_warping_moves_a_picture_by_its_flow():
    image = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
    flow = np.full((40, 60, 2), (3, 2), np.float32)
    assert np.array_equal(warp(image, flow)[:-2, :-3], image[2:, 3:])
