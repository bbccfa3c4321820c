"""The time of day."""

from datetime import datetime

import av
import pytest
from footage import encode
from hypothesis import given
from hypothesis import strategies as st
from squares import Bright, clip

import saliflow
from saliflow.stores.clock import Clock, iso, later


@given(
    st.datetimes(datetime(2000, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(
        [
            "/a/VID_%Y%m%d_%H%M%S.mp4",
            "/a/ch01_%Y%m%d%H%M%S.dav",
            "/a/cam 2 %Y-%m-%d %H-%M-%S.mkv",
            "/a/%Y-%m-%dT%H:%M:%S.mp4",
            "/a/PXL_%Y%m%d_%H%M%S123.mp4",
            "/a/Recording %Y-%m-%d at %I.%M.%S %p.mov",
            "/a/%Y/%m/%d/%H%M%S.mp4",
            "/a/ch1_main_%Y%m%d%H%M%S_20610101000000.dav",
        ]
    ),
)
def test_usual_names_need_no_pattern(time, form):
    assert Clock().in_name(time.strftime(form))[0] == time.replace(microsecond=0)


@pytest.mark.parametrize(
    ("name", "zone"),
    [
        ("2026-03-14T09-30-00+0200.mp4", "+02:00"),
        ("2026-03-14 09.30.00+05_30 gate.mp4", "+05:30"),
        ("20260314T093000-0500.mp4", "-05:00"),
        ("20260314_093000-0100.mp4", ""),
        ("20260314T093000-100000.mp4", ""),
        ("2026-03-14T09-30-00-10-00-00.mp4", ""),
    ],
)
def test_an_offset_in_a_name_is_its_zone(name, zone):
    assert Clock().in_name(f"/a/{name}")[0].isoformat() == f"2026-03-14T09:30:00{zone}"


@pytest.mark.parametrize(
    "path", ["/a/IMG_0001.mp4", "/a/20261399_120000.mp4", "/export_20260314_090000/1.mp4"]
)
def test_what_is_no_time_is_not_read_as_one(path):
    assert Clock().in_name(path) is None


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("%d.%m.%y (%Hh%M)", "/a/door 14.03.26 (09h30).avi", "2026-03-14T09:30:00"),
        ("%Y-%m-%d/%H/front/%M.%S", "/a/2026-03-14/09/front/30.10.mp4", "2026-03-14T09:30:10"),
        ("cam-%s", "/a/cam-1773480600.mp4", "2026-03-14T09:30:00+00:00"),
    ],
)
def test_patterns(pattern, path, expected):
    assert Clock(time_pattern=pattern).in_name(path)[0].isoformat() == expected


def test_seconds_are_real_ones_when_the_clocks_change():
    before = datetime(2026, 3, 29, 1, 59, 58, tzinfo=Clock(timezone="Europe/Paris").zone)
    assert iso(later(before, 3)) == "2026-03-29T03:00:01.000+02:00"


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("plain", {}, "2026-07-01T10:00:01.500+00:00"),
        ("plain", {"timezone": "Asia/Tokyo"}, "2026-07-01T19:00:01.500+09:00"),
        ("plain", {"timezone": "-05:00", "time_from": "local-metadata"}, "2026-07-01T10:00:01.500-05:00"),
        ("20260314_093000", {"timezone": "Europe/Paris"}, "2026-03-14T09:30:01.500+01:00"),
        ("20260314_093000", {"time_from": "metadata"}, "2026-07-01T10:00:01.500+00:00"),
    ],
)
def test_events_get_the_time_of_day(tmp_path, name, options, expected):
    def stamp(stream: av.VideoStream):
        stream.container.metadata["creation_time"] = "2026-07-01T10:00:00Z"

    video = encode(tmp_path / f"{name}.mp4", clip(5, (3, 4)), fps=10, prepare=stamp)
    (event,) = saliflow.events(video, tmp_path / "out", Bright, progress=False, **options).event_rows
    assert event["start_time"] == expected


def test_a_pattern_that_fits_no_name_is_refused_before_any_work(tmp_path):
    video = encode(tmp_path / "door.mp4", clip(1), fps=10)
    with pytest.raises(saliflow.SaliflowError, match=r"fits no input, such as .*door\.mp4"):
        saliflow.events(video, tmp_path / "out", Bright, time_pattern="%Y%m%d")
