import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from panning import frames_read_ahead, maps_of, shot

import saliflow
from saliflow.core.video import Size, VideoInfo
from saliflow.pipeline.methods.gaze import Gaze


def brightest(saliency):
    """(x, y) as fractions of the frame."""
    row, column = np.unravel_index(saliency.argmax(), saliency.shape)
    return (column + 0.5) / saliency.shape[1], (row + 0.5) / saliency.shape[0]


@pytest.mark.parametrize("x", [45, 115])
def test_looks_at_an_object_off_centre(x):
    images, _ = shot(pan=0, path=lambda index: (x, 35 + 2 * index))
    assert brightest(maps_of(Gaze(), images, fps=5)[-1]) == pytest.approx((x / 160, 57 / 90), abs=0.08)


def test_an_empty_picture_gives_the_centre_which_widens_with_time():
    maps = maps_of(Gaze(), np.zeros((4, 45, 63, 3), np.uint8), fps=1)
    assert brightest(maps[-1]) == (0.5, 0.5)
    assert (np.diff(maps.sum(axis=(1, 2), dtype=int)) > 0).all()


def test_looks_ahead_of_a_pan():
    images, _ = shot(13, pan=4)
    rightwards, leftwards = (
        np.average(np.linspace(0, 1, 64), weights=maps_of(Gaze(), frames)[6].sum(axis=0))
        for frames in (images, images[::-1])
    )
    assert rightwards > leftwards + 0.1


def test_a_cut_starts_afresh():
    before, after = shot(path=lambda index: (40, 45))[0], shot(4, seed=1)[0]
    joined = maps_of(Gaze(), np.concatenate([before, after]))[len(before) :]
    assert np.abs(joined.astype(int) - maps_of(Gaze(), after)).max() <= 1


def test_a_shard_does_not_take_its_start_for_a_cut():
    images = np.zeros((20, 36, 64, 3), np.uint8)
    assert np.array_equal(maps_of(Gaze(), images)[10:], maps_of(Gaze(), images[10:], first=10))


def test_never_reads_ahead():
    assert frames_read_ahead(Gaze(), shot(4)[0]) == [0] * 4


@given(st.integers(1, 200), st.integers(1, 80), st.integers(1, 3))
def test_maps_have_the_declared_size(height, width, count):
    images = np.random.default_rng(0).integers(0, 256, (count, height, width, 3), np.uint8)
    declared = Gaze().variables(VideoInfo(Size(height, width), 25))["saliency"]
    maps = maps_of(Gaze(), images)
    assert maps.shape == (count, *declared.dims.values())
    assert maps.dtype == declared.dtype


def test_beats_the_centre_on_real_gaze(data, tmp_path):
    scores = saliflow.evaluate(data / "sfu", tmp_path, ["gaze", "center"], videos=["stefan"], workers=1)
    ours, centre = (scores.sel({"method": name}).squeeze() for name in ("gaze", "center"))
    assert ours.nss > centre.nss + 0.2
    assert ours.auc_shuffled > centre.auc_shuffled + 0.05
