from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from scipy import ndimage

from saliflow.core.pixels import conform, resize
from saliflow.core.video import Frame, Size, VideoInfo
from saliflow.pipeline.baselines.bms import Bms, surrounded
from saliflow.pipeline.baselines.center import Center
from saliflow.pipeline.baselines.itti import Itti
from saliflow.pipeline.baselines.spectral_residual import SpectralResidual
from saliflow.pipeline.baselines.subtractors import Knn, Mog2


def maps_of(method, video):
    info = VideoInfo(Size(*video[0].shape[:2]), 25)
    frames = (Frame(n, n / 25, conform(image, method.spec(info))) for n, image in enumerate(video))
    for row in method.maps(frames, info):
        assert row["saliency"].dtype == np.uint8
        assert row["saliency"].shape == tuple(method.variables(info)["saliency"].dims.values())
        yield resize(row["saliency"], info.size)


def walker(frames=60, noise=4):
    video = np.random.default_rng(0).normal(100, noise, (frames, 48, 64, 3)).clip(0, 255).astype(np.uint8)
    for index in range(frames - 10, frames):
        left = 5 * (index - frames + 10)
        video[index, 20:32, left : left + 8] = (250, 30, 30)
    return video


@pytest.mark.parametrize("method", [SpectralResidual(), Itti(), Bms()], ids=lambda method: method.name)
def test_an_odd_thing_stands_out(method):
    image = np.random.default_rng(0).normal((90, 130, 90), 3, (240, 320, 3)).astype(np.uint8)
    cv2.circle(image, (230, 70), 10, (255, 160, 160), -1)
    (saliency,) = maps_of(method, [image])
    assert np.hypot(*np.subtract(ndimage.maximum_position(saliency), (70, 230))) < 15
    assert saliency[140:].mean() < 50


def test_itti_finds_the_one_bar_that_is_turned():
    image = np.zeros((480, 640, 3), np.uint8)
    for y in range(40, 480, 80):
        for x in range(40, 640, 80):
            dx, dy = (20, 0) if (x, y) == (440, 200) else (0, 20)
            cv2.line(image, (x - dx, y - dy), (x + dx, y + dy), (255, 255, 255), 9)
    (saliency,) = maps_of(Itti(), [image])
    assert np.hypot(*np.subtract(ndimage.maximum_position(saliency), (200, 440))) < 30


def test_surrounded_drops_regions_that_touch_the_border():
    boolean_map = (np.random.default_rng(0).random((30, 40)) < 0.3).astype(np.uint8)
    labels, _ = ndimage.label(boolean_map, np.ones((3, 3)))
    touching = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1], [0]])
    np.testing.assert_array_equal(surrounded(boolean_map), ~np.isin(labels, touching))


def test_center_is_a_symmetric_gaussian():
    (saliency,) = maps_of(Center(), [np.zeros((61, 81, 3), np.uint8)])
    np.testing.assert_array_equal(saliency, saliency[::-1, ::-1])
    assert saliency[30, 40] == 255
    assert saliency[30, 56] / 255 == pytest.approx(np.exp(-0.5), abs=0.01)


@pytest.mark.parametrize("method", [Mog2(), Knn()], ids=lambda method: method.name)
def test_subtractors_find_the_walker_alone(method):
    *_, last = maps_of(method, walker())
    assert last[22:30, 47:51].min() == 255
    assert not last[:, :40].any()


def test_knn_repeats_when_interleaved_and_moved_between_threads():
    video, method = walker(noise=14), Knn(median_radius=0)
    alone = list(maps_of(method, video))
    first, second = maps_of(method, video), maps_of(method, video)
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        for index, expected in enumerate(alone):
            for running in (first, second):
                thread = one if index % 3 else other
                np.testing.assert_array_equal(thread.submit(next, running).result(), expected)


@pytest.mark.parametrize("size", [(1, 1), (16, 16), (17, 301)])
@pytest.mark.parametrize("kind", [Center, SpectralResidual, Itti, Bms, Mog2, Knn])
@pytest.mark.filterwarnings("error")
def test_blank_and_tiny_frames(kind, size):
    video = [np.full((*size, 3), level, np.uint8) for level in (0, 77)]
    maps = list(maps_of(kind(), video))
    assert len(maps) == 2
    if kind in (SpectralResidual, Itti, Bms):
        assert not np.any(maps)
