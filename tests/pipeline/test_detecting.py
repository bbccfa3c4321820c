"""Scenes that fool motion detectors, through `auto`: generated, and on a real picture with compression."""

import io

import av
import cv2
import numpy as np
import pytest
import troubles
from running import f_measure, full_maps, maps_of, prepare

from saliflow.pipeline.methods.auto import Auto

LEAST_F = {"fast_bird": 0.6, "bird_leaves": 0.65, "grazing_animals": 0.05}
"""Of animals that never uncover the ground behind them, only the parts that move can be found."""


def decoded(file):
    with av.open(file) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def compressed(scene):
    masks = troubles.encode(scene, file := io.BytesIO())
    file.seek(0)
    return decoded(file), masks


@pytest.fixture(scope="module")
def hall(shared):
    with av.open(shared / "sfu/video/hall.mp4") as container:
        return next(container.decode(video=0)).to_ndarray(format="rgb24", width=320, height=240)


def check(name, scene, images, masks):
    masks, times = np.array(masks), np.arange(len(scene)) / scene.fps
    frames, info = prepare(Auto(), images, scene.fps)
    in_view = masks.any(axis=(1, 2))
    for causal in (False, True):
        maps = full_maps(Auto(causal=causal), frames, info)
        happening, fading = np.zeros((2, len(times)), bool)
        for start, end in scene.events:
            happening |= (start <= times) & (times < end)
            fading |= (start <= times) & (times < end + 1)
        assert not maps[~fading & ~in_view].any(), f"a false event, causal={causal}"
        if scene.events:
            found = ((maps >= 128) & masks).any(axis=(1, 2))
            assert found[happening & in_view].mean() > 0.6
            assert f_measure(maps[happening], masks[happening]) > LEAST_F.get(name, 0.8)
        if name.endswith("_walker") and name.split("_")[0] in ("lights", "infrared", "exposure"):
            assert found[(times > 3.5) & (times < 4.5)].all(), "lost as the light changed"


@pytest.mark.parametrize("name", troubles.SCENES)
def test_generated_scene(name):
    scene = troubles.make(name)
    check(name, scene, *(compressed(scene) if name.startswith("keyframe") else zip(*scene, strict=True)))


@pytest.mark.parametrize("name", troubles.SCENES)
def test_scene_on_a_real_picture_with_compression(name, hall):
    scene = troubles.make(name, hall)
    check(name, scene, *compressed(scene))


def test_person_20_px_tall_in_1080p_is_found():
    backdrop = troubles.generated_backdrop((1080, 1920))
    patch = np.s_[600:700, 900:1100]

    def images():
        for index in range(20):
            canvas, image = troubles.Canvas(backdrop[patch], index / 10, index), backdrop.copy()
            canvas.walker(0, 2, path=(0.3, 0.6), tall=0.2)
            image[patch] = canvas.image
            yield image

    frames, info = prepare(Auto(), list(images()), 10)
    found = np.array([row["saliency"] >= 128 for row in Auto().maps(iter(frames), info)])
    inside = found[:, 150:175, 225:275]
    assert inside.any(axis=(1, 2)).mean() > 0.9
    assert inside.sum() == found.sum()


@pytest.mark.parametrize("causal", [False, True])
def test_chimpanzees_that_fill_a_clip_are_found(shared, causal):
    found = maps_of(Auto(causal=causal), decoded(shared / "clips/cameratrap_chimp.mp4"), 30) >= 128
    band, clock = found[:, 35:115], found[:, 160:, 170:]
    assert (band.sum(axis=(1, 2)) > 200).mean() > 0.8
    assert band.sum() > 0.8 * found.sum()
    assert not clock.any()


def test_warm_animal_in_thermal_video_is_found(shared):
    _, pages = cv2.imreadmulti(str(shared / "clips/thermal_lepton_16bit.tif"), flags=cv2.IMREAD_UNCHANGED)
    pages = np.array(pages, np.float32)
    images = (255 * (pages - pages.min()) / np.ptp(pages)).astype(np.uint8)
    found = maps_of(Auto(), images, 9) >= 128
    hottest = [mask.flat[image.argmax()] for mask, image in zip(found, images, strict=True)]
    assert np.mean(hottest) > 0.9
    assert found.mean() < 0.02
