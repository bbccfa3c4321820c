import tracemalloc

import cv2
import numpy as np
import pytest
from footage import scene
from hypothesis import given
from hypothesis import strategies as st
from panning import frames_for, frames_read_ahead, maps_of, shot
from troubles import generated_backdrop

from saliflow.core.pixels import conform, resize
from saliflow.core.video import Frame, FrameSpec, Size, VideoInfo
from saliflow.pipeline.methods.flow import Flow

both_forms = pytest.mark.parametrize("method", [Flow(), Flow(causal=True)], ids=["ahead", "causal"])


def overlap(maps, masks):
    found = maps >= 128
    return (found & masks).sum() / (found | masks).sum()


@both_forms
@pytest.mark.parametrize(
    "camera",
    [
        {"pan": 3, "path": lambda index: (80, 45)},
        {"pan": -2, "path": lambda index: (110 - 2 * index, 30 + 2 * index)},
        {"pan": 0, "zoom": 1.02, "path": lambda index: (40 + 3 * index, 50)},
    ],
    ids=["tracked", "crossing", "zoom"],
)
def test_finds_what_moves_by_itself(method, camera):
    images, masks = shot(**camera)
    assert overlap(maps_of(method, images)[1:], masks[1:]) > 0.75


@both_forms
def test_finds_a_plain_object(method):
    images, masks = scene(12)
    assert overlap(maps_of(method, images)[1:], masks[1:]) > 0.8


def test_looking_ahead_fills_the_first_frame():
    images, masks = shot(2, path=lambda index: (80, 45))
    assert overlap(maps_of(Flow(), images)[0], masks[0]) > 0.7


def test_an_object_outlasts_a_short_pause():
    images, masks = shot(14, pan=0, path=lambda index: (50 + 3 * min(index, 9), 45))
    assert overlap(maps_of(Flow(causal=True), images)[-1], masks[-1]) > 0.7


@both_forms
@pytest.mark.parametrize(
    "camera",
    [{"pan": 0}, {"pan": 0, "noise": 10}, {"pan": 1.3}, {"pan": 12}, {"pan": 1, "zoom": 1.03}],
    ids=str,
)
def test_camera_motion_alone_is_dark(method, camera):
    assert maps_of(method, shot(**camera)[0]).max() < 32


@pytest.mark.parametrize(
    ("region", "level"),
    [(np.s_[:, :55], 235), (np.s_[:, np.r_[:12, -12:0]], 0), (np.s_[:, :, np.r_[:30, -30:0]], 0)],
    ids=["sky", "letterbox", "pillarbox"],
)
def test_a_pan_with_blank_parts_is_dark(region, level):
    images, _ = shot(pan=3)
    images[region] = level
    assert maps_of(Flow(), images).max() < 32


@both_forms
def test_a_change_of_exposure_is_dark(method):
    images, _ = shot()
    images[6:] = images[6:] * 0.6
    assert maps_of(method, images).max() < 32


@both_forms
def test_nothing_crosses_a_cut(method):
    images, masks = shot(path=lambda index: (80, 45))
    maps = maps_of(method, np.concatenate([shot(6, seed=1)[0], images, shot(6, seed=2)[0]]))
    assert overlap(maps[7:18], masks[1:]) > 0.75
    assert not maps[:6].any()
    assert not maps[18:].any()


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 3), st.booleans(), st.booleans())
def test_any_size_and_length(height, width, count, black, causal):
    images = np.random.default_rng(0).integers(0, 1 if black else 256, (count, height, width, 3), np.uint8)
    maps = maps_of(Flow(causal=causal), images)
    assert maps.shape == (count, height, width)
    assert maps.dtype == np.uint8
    assert not (black and maps.any())


def test_maps_have_the_size_of_the_frames_given():
    images, masks = shot(5, path=lambda index: (80, 45))
    size = Size(359, 639)
    frames = (Frame(at, at / 25, conform(image, FrameSpec(size, "ycc"))) for at, image in enumerate(images))
    maps = np.array([row["saliency"] for row in Flow().maps(frames, VideoInfo(Size(1080, 1920), 25))])
    assert overlap(maps, np.array([resize(255 * mask.view(np.uint8), size) > 127 for mask in masks])) > 0.75


@both_forms
def test_reads_no_further_ahead_than_it_must(method):
    ahead = frames_read_ahead(method, np.zeros((140, 16, 16, 3), np.uint8))
    declared = method.context(VideoInfo(Size(16, 16), 25)).look_ahead
    assert ahead[63] == declared
    assert max(ahead) <= 2 * declared


def test_a_shard_with_its_context_matches_the_whole():
    method = Flow(colour_memory=0.5)
    images, _ = shot(124, pan=1, size=(48, 64), path=lambda index: (32 + 15 * np.sin(index / 6), 24))
    context = method.context(VideoInfo(Size(48, 64), 25))
    first = 64 - context.warm_up
    whole, shard = maps_of(method, images), maps_of(method, images[first:], first=first)
    assert first > 0
    assert whole[64:].max() == 255
    assert cv2.absdiff(whole[64:], shard[context.warm_up :]).max() <= 8


def test_memory_does_not_grow_with_length():
    image = generated_backdrop((48, 64))

    def most_memory(count):
        tracemalloc.start()
        for _ in Flow().maps(*frames_for(Flow(), [image] * count)):
            pass
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    maps_of(Flow(), [image] * 2)
    assert most_memory(400) < 1.1 * most_memory(160)


def read_davis(data, kind, name, flag):
    return [
        cv2.imread(str(path), flag) for path in sorted((data / "davis" / kind / "480p" / name).iterdir())[:20]
    ]


@pytest.mark.parametrize("name", ["bus", "lucia", "horsejump-low"])
def test_outlines_real_objects(data, name):
    maps = maps_of(Flow(), read_davis(data, "JPEGImages", name, cv2.IMREAD_COLOR_RGB))
    masks = read_davis(data, "Annotations", name, cv2.IMREAD_GRAYSCALE)
    assert overlap(maps, np.array([resize(mask, Size(*maps.shape[1:])) > 127 for mask in masks])) > 0.65


@pytest.mark.parametrize("name", ["surf", "tennis"])
def test_a_pan_and_zoom_over_a_real_picture_is_dark(data, name):
    picture = read_davis(data, "JPEGImages", name, cv2.IMREAD_COLOR_RGB)[0]
    images, _ = shot(pan=6, zoom=1.01, size=(360, 640), backdrop=picture, noise=4)
    assert maps_of(Flow(), images).max() < 32
