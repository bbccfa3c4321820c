"""The quick search, held against the full one."""

from collections import Counter

import numpy as np
import pytest
import troubles
import xarray as xr
from commands import saliflow_command
from footage import concatenate, encode
from hypothesis import given
from hypothesis import strategies as st
from squares import Bright

import saliflow
from saliflow.core.errors import SettingsError
from saliflow.core.video import Frame, FrameSpec, Size, Skimmable
from saliflow.pipeline.events import skimming
from saliflow.pipeline.events.scouting import Sign
from saliflow.pipeline.events.skimming import swollen
from saliflow.stores.sources import encoded, keyframes
from saliflow.stores.sources.source import Source

FPS, PART_SECONDS, SIZE = 10, 10, (120, 160)


def part(path, draw=lambda canvas: None, seconds=PART_SECONDS, noise=2.0, **options):
    scene = troubles.Scene(draw, troubles.generated_backdrop(SIZE), FPS, seconds, [], noise, 0)
    return encode(path, (rgb for rgb, _ in scene), fps=FPS, **{"g": 2 * FPS, "sc_threshold": 0} | options)


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """Joins ten seconds for each letter: `w` has a walker from 2.7 to 7.3 s, and `.` has nothing."""
    folder = tmp_path_factory.mktemp("quick")
    parts = {
        ".": part(folder / "empty.mp4"),
        "w": part(folder / "walker.mp4", lambda canvas: canvas.walker(2.7, 7.3)),
    }
    return lambda script: concatenate(folder / f"{script.replace('.', '_')}.mp4", map(parts.get, script))


@pytest.fixture
def work(monkeypatch):
    """Counts the pictures that are decoded."""
    counts, real = Counter(), encoded.pictures

    def counting(*arguments):
        for each in real(*arguments):
            counts["pictures"] += 1
            yield each

    monkeypatch.setattr(encoded, "pictures", counting)
    return counts


def search(video, out, *method, **options):
    return saliflow.events(video, out, *method, progress=False, **options)


def motion(found):
    return found.events[["motion_start_s", "motion_end_s"]].to_numpy()


def test_it_finds_what_the_full_search_does_in_a_fraction_of_the_frames(film, tmp_path, work):
    video = film("....w.......w...")
    quick = search(video, tmp_path / "quick", quick=True, clips=True)
    assert work["pictures"] < 1600 / 4
    full = search(video, tmp_path / "full", clips=True)
    assert motion(quick) == pytest.approx(np.array([[42.7, 47.3], [122.7, 127.3]]), abs=0.25)
    assert motion(quick) == pytest.approx(motion(full), abs=0.01)
    ours, theirs = quick.tracks(), full.tracks()
    for name in ("frame", "track", "event"):
        xr.testing.assert_equal(ours[name], theirs[name])
    for name in ("left", "top", "width", "height"):
        assert ours[name].values == pytest.approx(theirs[name].values, abs=2)
    assert (tmp_path / "quick" / quick.events["clip"][0]).read_bytes() == (
        tmp_path / "full" / full.events["clip"][0]
    ).read_bytes()
    assert [each.video_rows[0]["longest_unseen_s"] for each in (quick, full)] == [2, 0]
    assert quick.video_rows[0]["frames"] == 1600


def test_an_empty_file_is_unsure_and_the_command_says_why(film, tmp_path):
    result = saliflow_command("events", film("...."), "-o", tmp_path, "--quick")
    assert "unsure: a quick search left stretches of up to 2.0 s unseen" in result.stdout + result.stderr
    assert search(film("...."), tmp_path).video_rows[0]["verdict"] == "blank"


def test_after_a_full_search_a_quick_one_has_its_results(film, tmp_path, work):
    search(film("...."), tmp_path)
    work.clear()
    assert search(film("...."), tmp_path, quick=True).video_rows[0]["verdict"] == "blank"
    assert work["pictures"] < 30


@pytest.mark.parametrize(
    "trouble", ["lights_switch", "infrared", "cloud_shadow", "rain", "snow", "wind_shake", "clock", "bush"]
)
def test_light_weather_and_clocks_do_not_make_it_decode_everything(trouble, tmp_path):
    def draw(canvas):
        canvas.time = (
            max(min(canvas.time - 20, 10), 0)
            if trouble in ("lights_switch", "infrared", "cloud_shadow")
            else canvas.time + 1.3
        )
        troubles.SCENES[trouble][0](canvas)

    scene = troubles.Scene(draw, troubles.generated_backdrop(), 2, 80, [], 2.0, 0)
    video = encode(tmp_path / "a.mp4", (rgb for rgb, _ in scene), fps=2, g=4, sc_threshold=0, crf=23)
    assert search(video, tmp_path / "out", quick=True).video_rows[0]["unseen_s"] > 50


def test_between_distant_keyframes_it_looks_at_everything(tmp_path):
    parts = [
        part(tmp_path / f"{at}.mp4", draw, g=100)
        for at, draw in enumerate([lambda _: None, lambda canvas: canvas.walker(3, 6)])
    ]
    found = search(
        concatenate(tmp_path / "a.mp4", [parts[at == 6] for at in range(10)]), tmp_path / "out", quick=True
    )
    assert motion(found) == pytest.approx(np.array([[63, 66]]), abs=0.25)
    assert found.video_rows[0]["longest_unseen_s"] == 0


def test_large_packets_betray_what_comes_and_goes_between_keyframes(tmp_path):
    draws = [lambda _: None, lambda canvas: canvas.walker(4.3, 5.7)]
    parts = [part(tmp_path / f"{at}.mp4", draw, noise=0) for at, draw in enumerate(draws)]
    found = search(
        concatenate(tmp_path / "a.mp4", [parts[at == 3] for at in range(6)]), tmp_path / "out", quick=True
    )
    assert motion(found) == pytest.approx(np.array([[34.3, 35.7]]), abs=0.25)
    assert found.video_rows[0]["unseen_s"] > 45


@given(
    st.sampled_from([4, 7, 10, 20, 40]),
    st.lists(st.sampled_from([*"....." * 3, "f", "C"]), min_size=9, max_size=90),
)
def test_every_keyframe_that_shows_something_is_decoded_with_its_surroundings(interval, script):
    count, judged = interval * len(script), set()
    times = np.arange(count) / FPS

    def frames(positions, *_):
        return (Frame(at, times[at], np.zeros(1)) for at in map(int, positions))

    def judge(keyframe):
        judged.add(keyframe.index)
        return Sign(".fC".index(script[keyframe.index // interval]))

    looks = np.arange(0, count, interval)
    video = Skimmable(times, looks, np.ones(count), frames, lambda *span: frames(range(*span)))
    skimmed = list(skimming._Skim(video, looks, np.zeros(len(looks) - 1, bool), judge))
    assert [each.index for each in skimmed] == list(range(looks[-1]))
    unseen = np.array([each.index for each in skimmed if each.unseen], int)
    assert judged >= {*(unseen // interval * interval), *(unseen // interval * interval + interval)}
    for look in looks[np.array(script) == "C"]:
        assert (np.abs(unseen - look) >= 1.5 * FPS - 1).all()


def test_the_large_packets_that_follow_every_keyframe_betray_nothing():
    sizes = np.tile([9000, 4000, 900, *[100] * 17], 40) + np.random.default_rng(0).integers(0, 60, 800)
    sizes[210:215] += 400
    assert np.flatnonzero(swollen(sizes, np.arange(0, 800, 20))).tolist() == [10]


def test_busy_footage_is_decoded_once_and_a_full_search_reuses_it(tmp_path, work):
    def draw(canvas):
        canvas.person(0.5 + 0.35 * np.sin(canvas.time * 0.9), stride=7 * canvas.time)

    video = part(tmp_path / "a.mp4", draw, seconds=30)
    quick = search(video, tmp_path / "out", quick=True)
    assert 300 <= work.pop("pictures") <= 345  # and its 15 keyframes up to three times
    full = search(video, tmp_path / "out")
    assert work["pictures"] < 30
    xr.testing.assert_equal(full.tracks(), search(video, tmp_path / "afresh").tracks())
    assert quick.video_rows[0]["longest_unseen_s"] == 0


def test_the_answer_does_not_depend_on_the_workers(film, tmp_path):
    video = film("..w...w..w...")
    stores = []
    for workers in (1, 3):
        found = search(video, tmp_path / str(workers), Bright, period=320, quick=True, workers=workers)
        stores.append(xr.open_zarr(found.searched[0].recording.parts[0].stored.path))
    xr.testing.assert_equal(*stores)
    assert 0.1 < stores[0].analysed.mean() < 0.5


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("a.mkv", {"bf": 0}),
        ("a.ts", {}),
        ("open.mp4", {"x264-params": "open-gop=1"}),
        ("hevc.mp4", {"codec": "libx265", "x265-params": "keyint=20:log-level=0:pools=none"}),
    ],
)
def test_keyframes_read_alone_are_those_of_a_full_reading(tmp_path, name, options):
    video = Source(str(part(tmp_path / name, lambda canvas: canvas.walker(0, 10), **options)), "a").open()
    spec = FrameSpec(Size(*SIZE), "rgb")
    frames = list(video.frames(spec))
    with keyframes.skimmable(video, spec) as skimmable:
        assert len(skimmable.keyframes) == 5
        for first in (3, 0, 2):
            for frame in skimmable.read_keyframes(skimmable.keyframes[first:], False):
                assert not frame.damaged
                assert (frame.pixels == frames[frame.index].pixels).all()
            assert (next(skimmable.read(67, 68)).pixels == frames[67].pixels).all()


def test_it_cannot_store_maps(film, tmp_path):
    with pytest.raises(SettingsError, match="quick"):
        search(film("."), tmp_path, quick=True, maps=True)


def test_hours_of_video_bring_a_suggestion(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (80, 120, 160, 3), np.uint8)
    slow, brief = (
        encode(tmp_path / f"{at}.mp4", noise, times=np.arange(80) * apart, crf=0)
        for at, apart in enumerate((100, 1))
    )
    results = [saliflow_command("events", each, "-o", tmp_path / "out") for each in (slow, brief)]
    assert ["--quick" in each.stdout + each.stderr for each in results] == [True, False]
