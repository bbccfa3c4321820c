"""Scenes that fool motion detectors, as encoded video with the default settings: the true events and no others."""

import pytest
import troubles

import saliflow


@pytest.mark.parametrize("name", troubles.SCENES)
def test_the_true_events_and_no_others(name, tmp_path):
    scene = troubles.make(name)
    troubles.encode(scene, str(tmp_path / "scene.mp4"))
    found = saliflow.events(tmp_path / "scene.mp4", tmp_path / "out", workers=1, progress=False)
    spans = [(each["motion_start_s"], each["motion_end_s"]) for each in found.event_rows]
    assert spans == [pytest.approx(each, abs=0.75) for each in scene.events]


def test_animals_that_fill_a_camera_trap_clip(shared, tmp_path):
    (video,) = saliflow.events(shared / "clips/cameratrap_chimp.mp4", tmp_path, progress=False).video_rows
    assert video["active_s"] > 0.8 * video["duration_s"]
