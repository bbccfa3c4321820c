"""The page for browsing events. It carries its data and draws a screenful at a time, however many videos there are."""

import os
from typing import Any
from urllib.parse import quote

from upath import UPath

from saliflow.stores.clock import iso
from saliflow.stores.files import is_local
from saliflow.stores.pages import write_html
from saliflow.workflows.events.analysis import HEAT
from saliflow.workflows.events.findings import Findings, Searched
from saliflow.workflows.events.media import clip_name, thumbnail_name
from saliflow.workflows.events.recordings import Part

_BROWSER_SUFFIXES = {".mp4", ".m4v", ".mov", ".webm", ".mkv"}


def write_page(findings: Findings) -> None:
    videos = [_video(findings, each) for each in findings.searched]
    videos += [
        {"name": each.source.name, "status": "failed", "message": each.message, "events": []}
        for each in findings.failed
    ]
    write_html(findings.page, __package__, "page.html", videos=videos, heat=HEAT)


def _video(findings: Findings, searched: Searched) -> dict[str, Any]:
    recording, request = searched.recording, findings.request
    events = [
        [
            *(
                round(each, 2)
                for each in (event.start, event.end, event.motion_start, event.motion_end, event.score)
            ),
            _to_the_second(iso(recording.clock_at(event.motion_start))),
            None if searched.problem else thumbnail_name(event.number),
            clip_name(event.number, request.boxes) if request.clips and not searched.problem else None,
        ]
        for event in searched.events
    ]
    return {
        "name": recording.name,
        "status": "partial" if searched.problems else "ok",
        "message": ". ".join(searched.problems),
        "folder": _link(searched.relative_folder),
        "span": [round(recording.start, 2), round(recording.end, 2)],
        "began": _to_the_second(iso(recording.clock_at(recording.start))),
        "files": [[round(part.offset, 2), _original(findings.out, part)] for part in recording.parts],
        "events": events,
    }


def _original(out: UPath, part: Part) -> str | None:
    """A link to the input, from which an event can be played when it has no clip."""
    source = part.source
    if not is_local(out) or "://" in source.location or source.suffix not in _BROWSER_SUFFIXES:
        return None
    same_drive = UPath(source.location).anchor == out.anchor
    return _link(os.path.relpath(source.location, out.path).replace(os.sep, "/")) if same_drive else None


def _link(path: str) -> str:
    return quote(path, errors="surrogateescape")


def _to_the_second(time: str | None) -> str | None:
    return time and time[:19].replace("T", " ")
