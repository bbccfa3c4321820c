"""One recording's events, from its stored blobs. No saliency is computed here."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from upath import UPath

from saliflow.cluster.tasks import report
from saliflow.core.keys import code_key, digest, versions
from saliflow.core.video import FrameSpec
from saliflow.pipeline.events.finder import Event, EventFinder
from saliflow.pipeline.events.pictures import heat_picture
from saliflow.pipeline.events.rules import Rules
from saliflow.pipeline.events.stills import THUMBNAIL_SIDE
from saliflow.stores.encode import write_image
from saliflow.stores.files import put, read_if_present
from saliflow.stores.sources.video import Video
from saliflow.workflows.events.recordings import Recording
from saliflow.workflows.events.tracks import BOX, write_tracks

HEAT = "activity.jpg"
_NOTE = ".events.json"


@dataclass(frozen=True)
class Found:
    """An event as it is kept. Times and frames are on the recording's timeline."""

    number: int
    start: float
    end: float
    motion_start: float
    motion_end: float
    peak_time: float
    peak_frame: int
    score: float
    box: tuple[int, int, int, int]
    objects: int
    rows: tuple[int, int] = (0, 0)
    """Its range in the store of tracks."""

    @classmethod
    def of(cls, event: Event, rows: tuple[int, int] = (0, 0)) -> "Found":
        moment, sighting = event.peak
        times = (event.start, event.end, event.motion_start, event.motion_end, moment.time)
        return cls(
            event.number, *times, moment.frame, sighting.score, sighting.box.pixels(), len(event.tracks), rows
        )

    def columns(self) -> dict[str, Any]:
        """What tables and notices say of it."""
        return {
            "start_s": round(self.start, 3),
            "end_s": round(self.end, 3),
            "event": self.number,
            "motion_start_s": round(self.motion_start, 3),
            "motion_end_s": round(self.motion_end, 3),
            "peak_s": round(self.peak_time, 3),
            "peak_frame": self.peak_frame,
            "score": round(self.score, 3),
            **dict(zip(BOX, self.box, strict=True)),
            "objects": self.objects,
        }


class Videos(dict[int, Video]):
    """The parts of a recording by position, each opened when first needed, since that reads all its packets."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def __missing__(self, at: int) -> Video:
        return self.setdefault(at, self._recording.parts[at].source.open())


def folder_of(out: UPath, recording: Recording, rules: Rules) -> UPath:
    """Named by all that its content depends on, so that nothing in it is ever stale or overwritten."""
    keys = [part.stored.key for part in recording.parts]
    key = digest(keys, rules.model_dump(mode="json"), code_key("saliflow.workflows.events.media"))
    return out / recording.name / f"events-{key[:12]}"


def analyse(folder: UPath, recording: Recording, rules: Rules, videos: Videos) -> list[Found]:
    """The events, with the tracks and the activity map written to `folder`. Earlier work is reused."""
    if (note := read_if_present(folder / _NOTE)) is not None:
        return [Found(**each) for each in json.loads(note)]
    finder = EventFinder(rules, recording.size, recording.step, recording.start)
    events: list[Event] = []
    for moment, linked in recording.linked():
        report()
        events += (each for each in finder.push(moment, linked) if each.ended)
    events += finder.finish(recording.end)

    attrs = {
        "video": recording.name,
        "sources": [part.source.address for part in recording.parts],
        "source_height": recording.size.height,
        "source_width": recording.size.width,
        "rules": rules.model_dump(mode="json"),
        "versions": versions(),
    }
    activity, ranges = write_tracks(folder, recording, events, rules, attrs)
    if (scene := recording.parts[0].still(0)) is None:
        scene = next(videos[0].frames(FrameSpec(recording.size.within(THUMBNAIL_SIDE), "rgb"))).pixels
    write_image(folder / HEAT, heat_picture(scene, activity.seconds))
    found = [Found.of(event, (first, last)) for event, (first, last) in zip(events, ranges, strict=True)]
    put(folder / _NOTE, json.dumps(list(map(asdict, found))).encode())
    return found
