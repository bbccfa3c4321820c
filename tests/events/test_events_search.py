"""From files to tables and tracks."""

import csv
import json
import subprocess
import sys
import tracemalloc

import cv2
import numpy as np
import pytest
import squares
import xarray as xr
from footage import encode
from squares import Bright, clip, crossings, left_at

import saliflow
from saliflow.core.errors import SettingsError, StoreError


def search(inputs, out, **options):
    return saliflow.events(inputs, out, Bright, progress=False, **options)


def spans(found, prefix="motion_"):
    return [(each[f"{prefix}start_s"], each[f"{prefix}end_s"]) for each in found.event_rows]


def table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    """A large square along the top, and later a small one along the bottom."""
    return encode(
        tmp_path_factory.mktemp("in") / "yard.mp4", clip(20, (3, 8, 10, 24), (13, 15, 80, 12)), fps=10
    )


def test_events_tracks_and_pictures_match_what_was_drawn(yard, tmp_path):
    found = search(yard, tmp_path)
    assert spans(found) == [(3, 8), (13, 15)]
    assert spans(found, "") == [(1.5, 10), (11.5, 17)]
    assert (tmp_path / "events.csv").read_text().startswith("video,start_s,end_s,")
    assert json.loads((tmp_path / "events.json").read_text())["events"] == found.event_rows
    assert found.videos[["status", "duration_s", "events", "active_s"]].values.tolist() == [["ok", 20, 2, 7]]

    tracks = found.tracks()
    first = tracks.where(tracks.track == 1, drop=True)
    assert first.frame.values.tolist() == list(range(30, 80))
    assert first.left.values.tolist() == [left_at(time, 3, 8, 24) for time in first.time.values]
    assert {*zip(*(tracks[name].values for name in ("track", "event", "top", "width")), strict=True)} == {
        (1, 1, 10, 24),
        (2, 2, 80, 12),
    }
    mot = np.loadtxt(tmp_path / found.video_rows[0]["tracks"], delimiter=",")
    columns = [tracks.frame + 1, tracks.track, tracks.left + 1, tracks.top + 1, tracks.width, tracks.height]
    assert mot.shape == (70, 10)
    assert (mot[:, :6] == np.transpose(columns)).all()

    event = found.event_rows[0]
    thumbnail = cv2.imread(str(tmp_path / event["thumbnail"]))
    assert thumbnail[event["top"] + 12, event["left"] + 12].min() > 200
    heat = cv2.imread(str((tmp_path / event["thumbnail"]).with_name("activity.jpg")))
    assert heat[22, 80, 2] > 150 > 60 > heat[55, 80, 2]
    assert not list(tmp_path.rglob("*.mp4"))
    assert not list(tmp_path.rglob("saliency"))


def test_maps_are_stored_on_request(yard, tmp_path):
    search(yard, tmp_path, maps=True)
    maps = saliflow.open_results(tmp_path)["yard", "bright"].saliency
    assert int((maps[40] == 255).sum()) == 12 * 12


def test_other_rules_recompute_no_saliency(yard, tmp_path):
    search(yard, tmp_path)
    squares.FRAMES_SEEN.clear()
    top = "0,0 160,0 160,50 0,50"
    for options, expected in [
        ({"min_size": 16}, [(3, 8)]),
        ({"min_length": 3}, [(3, 8)]),
        ({"sensitivity": 0.03}, [(3, 8)]),
        ({"merge": 6}, [(3, 15)]),
        ({"regions": top}, [(3, 8)]),
        ({"regions": [(0, 0), (160, 0), (160, 50), (0, 50)]}, [(3, 8)]),
        ({"ignore": [top]}, [(13, 15)]),
        ({"join": True, "clips": True, "timezone": "UTC"}, [(3, 8), (13, 15)]),
    ]:
        assert spans(search(yard, tmp_path, **options)) == expected, options
    assert spans(search(yard, tmp_path, before=0.5, after=0), "") == [(2.5, 8), (12.5, 15)]
    assert squares.FRAMES_SEEN == []


def test_tracks_cross_shards_unchanged(yard, tmp_path):
    whole, sharded = (
        search(yard, tmp_path / "whole"),
        search(yard, tmp_path / "sharded", period=64, workers=2),
    )
    assert len(list((tmp_path / "sharded").glob("yard/blobs-*/.shards/*"))) == 4
    xr.testing.assert_equal(whole.tracks(), sharded.tracks())
    assert spans(whole) == spans(sharded)


def test_times_follow_the_timestamps_when_the_rate_drops(tmp_path):
    times = np.concatenate([np.arange(120) / 30, 4 + np.arange(100) / 10])
    video = encode(tmp_path / "vfr.mp4", crossings(times, (1, 2), (9, 11)), fps=30, times=times)
    found = search(video, tmp_path / "out")
    assert spans(found) == [(1, 2), (9, 11)]
    assert found.video_rows[0]["duration_s"] == 14
    assert spans(search(video, tmp_path / "out", start=8, end=12), "") == [(8, 12)]


def test_the_command_tells_empty_failed_and_partial_inputs_apart(yard, tmp_path):
    folder = tmp_path / "in"
    encode(folder / "=quiet.mp4", clip(2), fps=10)
    (folder / "broken.mp4").write_bytes(b"no video")
    cut = encode(folder / "cut.mkv", clip(12, (1, 3), (4, 12)), fps=10)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 2 // 3])
    command = [
        sys.executable,
        "-m",
        "saliflow",
        "events",
        folder,
        yard,
        "-o",
        folder,
        "--clips",
        "--before",
        "1s",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "broken.mp4: not a video" in done.stderr
    assert "cut.mkv ends after" in done.stderr
    assert "yard: 2 events" in done.stdout
    rows = table(folder / "videos.csv")
    assert [(each["video"], each["status"], each["events"]) for each in rows] == [
        ("'=quiet", "ok", "0"),
        ("broken", "failed", ""),
        ("cut", "partial", "1"),
        ("yard", "ok", "2"),
    ]
    assert "header promises" in rows[2]["message"]
    with pytest.warns(UserWarning, match="broken.mp4|cut.mkv"):
        assert len(search(folder, folder).video_rows) == 3  # its own clips are no inputs


def test_a_table_of_the_users_is_not_replaced(yard, tmp_path):
    (tmp_path / "videos.csv").write_text("camera,place\n")
    with pytest.raises(StoreError, match=r"videos\.csv is not as saliflow writes it"):
        search(yard, tmp_path)
    assert (tmp_path / "videos.csv").read_text() == "camera,place\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensitivty": 1}, "Did you mean 'sensitivity'"),
        ({"sensitivity": 2}, "sensitivity = 2"),
        ({"timezone": "Europe/Pari"}, "Did you mean 'Europe/Paris'"),
        ({"time_pattern": "%H%M"}, "needs a year"),
        ({"join": True, "start": 1}, "cannot also be joined"),
    ],
)
def test_bad_options_are_named(yard, tmp_path, options, message):
    with pytest.raises(SettingsError, match=message):
        search(yard, tmp_path, **options)


def test_a_cameras_consecutive_files_are_one_recording(tmp_path):
    frames = clip(12, (4, 8))
    for name, piece in {"a_20260314_090000": frames[:60], "a_20260314_090006": frames[60:]}.items():
        encode(tmp_path / f"in/{name}.mp4", piece, fps=10)
    for name in ("a_20260314_100000", "b_20260314_090012"):
        encode(tmp_path / f"in/{name}.mp4", clip(3), fps=10)
    assert spans(search(tmp_path / "in", tmp_path / "out")) == [(4, 6), (0.1, 2)]

    found = search(tmp_path / "in", tmp_path / "out", join=True)
    (event,) = found.event_rows
    assert (event["start_s"], event["end_s"], event["objects"]) == (2.5, 10, 1)
    assert event["end_time"] == "2026-03-14T09:00:10.000"
    assert found.tracks("a_20260314_090006").frame.values.tolist() == list(range(40, 80))
    assert found.videos[["recording", "offset_s", "active_s"]].values.tolist() == [
        ["a_20260314_090000", 0, 2],
        ["a_20260314_090000", 6, 2],
        ["a_20260314_100000", 0, 0],
        ["b_20260314_090012", 0, 0],
    ]


def test_numbered_files_join_in_numeric_order_and_a_failed_one_parts_them(tmp_path):
    for number in (9, 10, 12):
        encode(tmp_path / f"in/cam1_{number}.mp4", clip(1), fps=10)
    (tmp_path / "in/cam1_11.mp4").touch()
    with pytest.warns(UserWarning, match="empty"):
        found = search(tmp_path / "in", tmp_path / "out", join=True)
    assert {each["video"]: each["recording"] for each in found.video_rows} == {
        "cam1_9": "cam1_9",
        "cam1_10": "cam1_9",
        "cam1_12": "cam1_12",
        "cam1_11": None,
    }


def test_memory_does_not_grow_with_the_number_of_boxes(tmp_path):
    loop = clip(4, (0, 4))[:, ::2, ::2, 0]
    loop = np.concatenate([loop, loop[::-1]])

    def peak(repeats):
        frames, out = np.tile(loop, (repeats, 1, 1)), tmp_path / str(repeats)
        search(frames, out, fps=10, workers=1)
        tracemalloc.start()
        found = search(frames, out, fps=10, workers=1, before=1)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert found.tracks().track.size == len(frames)
        return used

    assert peak(125) < peak(62) + 500_000
