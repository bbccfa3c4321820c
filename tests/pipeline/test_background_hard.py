"""`background` on hard footage: low frame rates, faint, small and slow subjects, moving light and hard shadows."""

from typing import get_args

import cv2
import numpy as np
import pytest
import troubles
from running import f_measure, maps_of, prepare
from troubles import film

from saliflow.pipeline.methods.background import Background
from saliflow.pipeline.methods.background.options import Step

BOTH = pytest.mark.parametrize("causal", [False, True])


def lone_visitors(canvas):
    """Each is in one picture only, and they are far apart in time."""
    if canvas.index % 12 == 6:
        canvas.person(canvas.rng.uniform(0.1, 0.9), canvas.rng.uniform(0.3, 0.7), tall=0.4)


@BOTH
@pytest.mark.parametrize("fps", [2, 1 / 3, 1 / 600])
def test_visitors_seen_once_are_found_in_a_time_lapse(fps, causal):
    images, masks = film(lone_visitors, 40 / fps, fps)
    maps = maps_of(Background(causal=causal), images, fps)
    assert f_measure(maps, masks) > 0.9
    assert not maps[~masks.any(axis=(1, 2))].any()


def test_someone_who_stays_for_a_few_pictures_of_a_slow_time_lapse_leaves_no_ghost():
    images, masks = film(lambda canvas: 20 <= canvas.index < 28 and canvas.person(0.5, tall=0.4), 40, 1)
    assert f_measure(maps_of(Background(causal=True), images, 1 / 600), masks) > 0.9


def test_people_who_fill_most_of_a_few_pictures_are_not_taken_for_noise():
    def crowd(canvas):
        if canvas.index < 8:
            colours = canvas.rng.integers(20, 90, (3, 3)).tolist()
            canvas.person(0.5 + 0.06 * (-1) ** canvas.index, 0.5, tall=0.9, colours=colours)

    images, masks = film(crowd, 9, 1)
    assert f_measure(maps_of(Background(), images, 1), masks) > 0.9


@BOTH
def test_repeating_each_picture_to_fill_25_frames_a_second_loses_nothing(causal):
    images, masks = film(lone_visitors, 20, 1)
    maps = maps_of(Background(causal=causal), images.repeat(25, axis=0), 25)
    assert f_measure(maps, masks.repeat(25, axis=0)) > 0.9


@pytest.mark.parametrize("fps", [12, 1])
def test_large_clock_is_no_object(fps):
    def clock(canvas):
        banner = np.zeros((20, canvas.width, 3), np.uint8)
        cv2.putText(
            banner, f"09:59:{25 + int(canvas.time)}", (2, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255)
        )
        canvas.image[:20] = banner

    assert not maps_of(Background(), film(clock, 24, fps)[0], fps).any()


def on_plain_ground(draw, level=130):
    def drawn(canvas):
        canvas.image = level + 0.05 * (canvas.image - 130)
        draw(canvas)

    return drawn


@BOTH
def test_speck_of_a_few_pixels_is_found_once_it_has_walked(causal):
    images, masks = film(
        on_plain_ground(lambda canvas: canvas.ellipse(20 + 8 * canvas.time, 50, 1, 1, (60,) * 3)), 8
    )
    found = maps_of(Background(causal=causal), images) >= 128
    assert (found & masks)[45:].any(axis=(1, 2)).all()
    assert found[45:].sum() < 3 * masks[45:].sum()


def test_dark_animal_on_dark_ground_is_found():
    def animal(canvas):
        canvas.image[:30] = 200
        canvas.ellipse(-15 + 30 * canvas.time, 65, 14, 9, (27, 27, 27))

    images, masks = film(on_plain_ground(animal, 42), 5)
    assert f_measure(maps_of(Background(), images), masks) > 0.85
    assert f_measure(maps_of(Background(without=("faint-objects",)), images), masks) < 0.2


def test_faint_animal_that_leaves_in_the_first_second_is_found_and_leaves_no_ghost():
    images, masks = film(
        on_plain_ground(lambda canvas: canvas.ellipse(8 - 22 * canvas.time, 60, 14, 22, (62,) * 3), 45), 8
    )
    maps = maps_of(Background(), images)
    assert f_measure(maps[:10], masks[:10]) > 0.85
    assert not maps[20:].any()


def test_animal_that_creeps_half_a_pixel_a_second_is_not_learned_as_background():
    def creeping(canvas):
        canvas.ellipse(30 + 0.5 * max(canvas.time - 5, 0), 60, 10, 6, (45, 35, 30))

    images, masks = film(creeping, 60, 10)
    maps = maps_of(Background(opening=4), images, 10)
    assert ((maps >= 128) & masks)[200:].any(axis=(1, 2)).all()
    assert f_measure(maps[500:], masks[500:]) > 0.8


@BOTH
@pytest.mark.parametrize("seconds", [1.5, 4])
def test_headlights_that_sweep_a_dark_yard_are_no_object(seconds, causal):
    def headlights(canvas):
        y, x = np.ogrid[: canvas.height, : canvas.width]
        centre = -60 + 250 * (canvas.time - 2) / seconds
        canvas.image *= 0.25 + 0.5 * np.exp(-(((x - centre) / 25) ** 2) - ((y - 60) / 22) ** 2)[..., None]

    assert not maps_of(Background(causal=causal), film(headlights, 7)[0]).any()


def test_hard_shadow_is_cut_off_its_owner():
    def sunny(canvas):
        x = round((canvas.time - 1) / 6 * canvas.width)
        canvas.image[68:80, max(x, 0) : max(x + 45, 0)] *= 0.42
        canvas.walker(1, 7, path=(0, 1), tall=0.4)

    images, masks = film(sunny, 7)
    assert f_measure(maps_of(Background(), images), masks) > 0.85
    assert f_measure(maps_of(Background(without=("hard-shadows",)), images), masks) < 0.65


def test_coat_as_dark_and_grey_as_a_shadow_is_kept():
    coat = (troubles.SHIRT, (52, 52, 54), troubles.SKIN)
    images, masks = film(lambda canvas: canvas.walker(1, 7, tall=0.8, colours=coat), 7)
    assert f_measure(maps_of(Background(), images), masks) > 0.93


def test_camera_that_is_nudged_in_other_light_leaves_no_rim():
    def nudged(canvas):
        canvas.image *= np.interp(canvas.time, (1, 2), (1, 0.75))
        canvas.shift(3 * (canvas.time > 3), 0)

    method = Background(causal=True, without=("confirmation",))
    assert not maps_of(method, film(nudged, 6)[0])[-15:].any()


def test_rows_name_each_object_by_a_number_that_lasts():
    def two(canvas):
        canvas.walker(1, 4, path=(0.1, 0.9), y=0.25, tall=0.35)
        canvas.walker(1, 4, path=(0.9, 0.1), y=0.75, tall=0.35)

    frames, info = prepare(Background(), film(two, 4)[0], 15)
    labels = np.array([row["objects"].labels() for row in Background().maps(iter(frames), info)])[16:]
    upper, lower = (set(np.unique(half)) - {0} for half in (labels[:, :48], labels[:, 48:]))
    assert len(upper) == len(lower) == 1
    assert upper != lower


@pytest.mark.parametrize("step", get_args(Step))
def test_a_walker_is_found_without_any_one_step(step):
    images, masks = film(lambda canvas: canvas.walker(0.5, 2.5, tall=0.4), 3)
    assert f_measure(maps_of(Background(without=(step,)), images), masks) > 0.75


def test_a_pebble_that_a_shaking_cameras_background_lacks_does_not_stay_an_object():
    def draw(canvas):
        if canvas.time > 2:  # it slips into place
            canvas.ellipse(60 + min(canvas.time - 2, 0.6) * 5, 50, 1.6, 1.6, (255, 255, 255))
        canvas.shift(*2 * canvas.rng.uniform(-1, 1, 2))

    lit = maps_of(Background(causal=True), film(draw, 9)[0], 15).max(axis=(1, 2)) >= 128
    assert lit[2 * 15 : 4 * 15].any()
    assert not lit[6 * 15 :].any()


def test_a_digit_that_switches_beside_another_is_not_that_one_leaping():
    def draw(canvas):
        for left, since in ((50, 3.0), (62, 3.07)):
            if canvas.time >= since:
                canvas.image[20:26, left : left + 3] = 255

    assert not maps_of(Background(causal=True), film(draw, 5)[0], 15).any()
