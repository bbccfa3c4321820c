"""The segmentation's nesting and stability, and the flow that guides it, on scenes with known truth."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
from footage import scene
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import label as components

from saliflow.pipeline.methods.hierarchical.motion import MotionEstimator
from saliflow.pipeline.methods.hierarchical.segmentation import LEVELS, Segmenter

GREY, RED, BLUE = (60, 0, 0), (45, 55, 35), (30, 20, -55)


def segment(lab, flow, clip, **options):
    """(time, level, y, x) labels."""
    segmenter = Segmenter(**options)
    clips = (segmenter(lab[at : at + clip], flow[at : at + clip]) for at in range(0, len(lab), clip))
    return np.stack([frame.paint(frame.labels) for frames in clips for frame in frames])


def boxes(frames, *tracks, size=(48, 96)):
    """Noisy Lab, true flow and true objects of boxes (colour, top, left, side, speed) that cross grey."""
    truth, flow = np.zeros((frames, *size), int), np.zeros((frames, *size, 2))
    for number, (_, top, left, side, speed) in enumerate(tracks, 1):
        for time in range(frames):
            start = left + speed * time
            place = time, slice(top, top + side), slice(max(start, 0), max(start + side, 0))
            truth[place], flow[place] = number, (speed, 0)
    colours = np.array([GREY, *(track[0] for track in tracks)])
    return colours[truth] + np.random.default_rng(0).normal(0, 1.5, (*truth.shape, 3)), flow, truth


def overlap(one, other):
    return np.sum(one & other) / np.sum(one | other)


def main_label(labels, mask):
    return np.bincount(labels[mask]).argmax()


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 30), st.integers(1, 30))
def test_any_video_gives_nested_bounded_regions_whose_labels_never_return(seed, clip, height, width):
    rng = np.random.default_rng(seed)
    blobs = rng.normal((50, 0, 0), 14, (5, 6, 3)) + rng.normal(0, 5, (13, 5, 6, 3)).cumsum(axis=0)
    lab = np.stack([cv2.resize(frame, (width, height)) for frame in blobs])
    labels = segment(lab, rng.normal(0, 0.7, (13, height, width, 2)), clip, most_regions=40)
    assert labels.shape == (13, LEVELS, height, width)
    assert max(len(np.unique(frame[0])) for frame in labels) <= 40
    for fine, coarse in pairwise(labels.swapaxes(0, 1)):
        # One parent for a region's whole life, not only within a frame.
        assert len(set(zip(fine.flat, coarse.flat, strict=True))) == len(np.unique(fine))
        assert not np.isin(fine, coarse).any()
    for label in np.unique(labels):
        assert (np.diff(np.flatnonzero((labels == label).any(axis=(1, 2, 3)))) == 1).all()


def test_levels_grow_coarser_and_regions_are_connected():
    rng = np.random.default_rng(1)
    lab = cv2.resize(rng.normal((50, 0, 0), 9, (18, 24, 3)), (96, 72))
    labels = segment(lab[None], np.zeros((1, 72, 96, 2)), 1)[0]
    counts = [len(np.unique(level)) for level in labels]
    assert all(fine > coarse for fine, coarse in pairwise(counts)), counts
    assert counts == [components(level, background=-1, connectivity=1).max() for level in labels]


@pytest.mark.parametrize("clip", [1, 10])
def test_moving_objects_keep_one_label_at_every_level(clip):
    lab, flow, truth = boxes(35, (RED, 4, 2, 16, 2), (BLUE, 27, 70, 14, -1))
    for level in segment(lab, flow, clip).swapaxes(0, 1):
        for number in range(3):
            own = level == main_label(level[0], truth[0] == number)
            assert min(map(overlap, own, truth == number)) > 0.7


def test_the_flow_carries_a_label_further_than_the_object_is_wide():
    lab, flow, truth = boxes(7, (RED, 10, 0, 10, 13))
    for given_flow, expected in ((flow, 1), (0 * flow, 7)):
        labels = segment(lab, given_flow, 3)[:, 0]
        assert len({main_label(*frame) for frame in zip(labels, truth == 1, strict=True)}) == expected


def test_a_still_scene_keeps_its_regions():
    lab = cv2.resize(np.random.default_rng(2).normal((50, 0, 0), 20, (5, 6, 3)), (72, 60), interpolation=0)
    noisy = lab + np.random.default_rng(3).normal(0, 1, (50, *lab.shape))
    labels = segment(noisy, np.zeros((50, 60, 72, 2)), 10)
    assert len(np.unique(labels[0, 0])) > 20
    assert (labels[-1] == labels[0]).mean(axis=(1, 2)).min() > 0.9


def test_two_old_regions_never_merge():
    lab = np.zeros((20, 24, 48, 3)) + GREY
    lab[:, :, 24:, 1] = np.maximum(12 - np.arange(20), 3)[:, None, None]
    flow = np.zeros((20, 24, 48, 2))
    labels = segment(lab, flow, 1)
    assert (labels[-1, :, 12, 2] != labels[-1, :, 12, -2]).all()
    assert len(np.unique(segment(lab[-1:], flow[-1:], 1)[0, 0])) == 1


def test_an_object_that_enters_as_a_sliver_gets_its_own_region_at_every_level():
    lab, flow, truth = boxes(30, ((44, 0, 0), 10, -23, 24, 1))
    labels = segment(lab, 0.3 * flow, 1)
    assert labels[2, -1, 20, 0] == labels[2, -1, 20, 50], "the sliver should start in the background"
    for level in labels[-1]:
        assert overlap(level == main_label(level, truth[-1] == 1), truth[-1] == 1) > 0.8


def test_motion_parts_an_object_from_a_like_background():
    lab, flow, truth = boxes(10, ((53, 0, 0), 10, 10, 20, 4))
    moving, unaware = segment(lab, flow, 10)[5, 0], segment(lab, 0 * flow, 10)[5, 0]
    assert overlap(moving == main_label(moving, truth[5] == 1), truth[5] == 1) > 0.8
    assert len(np.unique(unaware)) == 1


def test_arrays_of_the_wrong_shape_are_refused():
    segmenter = Segmenter()
    with pytest.raises(ValueError, match="need lab"):
        segmenter(np.zeros((2, 8, 8, 3)), np.zeros((1, 8, 8, 2)))
    segmenter(np.zeros((2, 8, 8, 3)), np.zeros((2, 8, 8, 2)))
    with pytest.raises(ValueError, match="follow frames"):
        segmenter(np.zeros((2, 9, 8, 3)), np.zeros((2, 9, 8, 2)))


def test_flow_points_the_way_things_move_from_the_first_frame_on():
    picture = scene(1, (120, 160), noise=0)[0][0]
    clip = [np.roll(picture, (-time, 3 * time), axis=(0, 1)) for time in range(3)]
    motions = MotionEstimator()(clip)
    assert [motion.starts_shot for motion in motions] == [True, False, False]
    for motion in motions:
        assert np.median(motion.flow, axis=(0, 1)) == pytest.approx((3, -1), abs=0.1)


def test_a_cut_is_found_but_noise_and_a_step_of_exposure_are_not_cuts():
    first, second = scene(4, seed=1)[0], scene(2, seed=2)[0]
    motions = MotionEstimator()([*first[:2], *cv2.add(first[2:], 40), *second])
    assert [motion.starts_shot for motion in motions] == [True, False, False, False, True, False]
    wall = np.random.default_rng(0).normal(120, 15, (4, 96, 128, 1)).astype(np.uint8).repeat(3, axis=3)
    assert [motion.starts_shot for motion in MotionEstimator()(list(wall))] == [True, False, False, False]
