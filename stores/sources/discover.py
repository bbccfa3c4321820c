"""From what the user typed to a list of videos with distinct names."""

import os
import re
import urllib.parse
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from natsort import natsorted, ns
from upath import UPath

from saliflow.core.errors import InputError
from saliflow.core.redact import redact
from saliflow.stores.files import entries, locate
from saliflow.stores.results import stores_in, variant_of
from saliflow.stores.sources.container import is_web
from saliflow.stores.sources.images import IMAGE_SUFFIXES, TIFF_SUFFIXES, is_stack
from saliflow.stores.sources.source import Reading, Source

FRAMES = "frames"
"""The variant name of frame stores."""
VIDEO_SUFFIXES = {
    *(
        ".mp4",
        ".m4v",
        ".mov",
        ".mkv",
        ".webm",
        ".avi",
        ".mpg",
        ".mpeg",
        ".ts",
        ".mts",
        ".m2ts",
        ".wmv",
        ".asf",
    ),
    *(".flv", ".3gp", ".ogv", ".mxf", ".vob", ".dav", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg"),
    *(".mjpg", ".y4m", ".yuv", ".gif", ".dv", ".mod", ".nut"),
}
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}


def discover(inputs: Any, reading: Reading | None = None, *, skip: UPath | None = None) -> list[Source]:
    """The videos in files, URLs, folders (at any depth), globs, frame stores and arrays.

    `skip` is a folder to stay out of: the output, where it lies among the inputs. A missing file is returned
    like any other, to fail in its turn without stopping a batch.
    """
    found: dict[Any, Source] = {}
    for each in _listed(inputs):
        for source in _sources(each, skip):
            identity = id(source.array) if source.array is not None else (source.location, source.images)
            found.setdefault(identity, source if reading is None else replace(source, reading=reading))
    if not found:
        raise InputError("no inputs were given")
    return _with_distinct_names(list(found.values()))


def single_source(source: Any, reading: Reading | None = None) -> Source:
    sources = discover(source, reading)
    if len(sources) > 1:
        raise InputError(
            f"{redact(str(source))} holds {len(sources)} videos. Name one, or use `run` for them all"
        )
    return sources[0]


def image_order(names: Iterable[str]) -> list[str]:
    """Of a folder's files, the frames in numeric order. Hidden files and unnumbered strays are left out."""
    images = [name for name in names if _suffix(name) in IMAGE_SUFFIXES and not name.startswith(".")]
    numbered = [name for name in images if re.search(r"\d", PurePosixPath(name).stem)]
    return natsorted(numbered if 2 * len(numbered) > len(images) else images, alg=ns.IGNORECASE)


def _listed(inputs: Any) -> Sequence[Any]:
    if isinstance(inputs, str | os.PathLike | UPath | Source) or hasattr(inputs, "shape"):
        return [inputs]
    if not isinstance(inputs, Iterable):
        raise InputError(f"a source is a path, a URL or an array of frames, not {type(inputs).__name__}")
    inputs = list(inputs)
    shapes = {getattr(each, "shape", None) for each in inputs}
    if inputs and all(shape and (len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)) for shape in shapes):
        if len(shapes) > 1:
            raise InputError(f"the frames differ in shape: {sorted(map(str, shapes))}")
        return [np.stack(inputs)]
    return inputs


def _sources(given: Any, skip: UPath | None) -> Iterator[Source]:
    if isinstance(given, Source):
        yield given
    elif hasattr(given, "shape"):
        yield Source("array", "array", array=given)
    elif is_web(text := str(given)):
        name = PurePosixPath(urllib.parse.unquote(urllib.parse.urlsplit(redact(text)).path)).stem
        yield Source(text, name.strip(".") or "video")
    elif text.lower().startswith(("rtsp", "rtmp")) and "://" in text:
        raise InputError(f"{redact(text)} is a live stream: use `saliflow watch`")
    else:
        path = locate(given)
        is_pattern = re.search(r"[*?[]", text) and not path.exists()
        found = list(_matches(path, skip) if is_pattern else _under(path, "", skip))
        yield from found or [Source(str(path), path.stem)]


def _matches(pattern: UPath, skip: UPath | None) -> Iterator[Source]:
    """Matching videos and folders; matching images make one video for each folder."""
    images = defaultdict(list)
    for match in natsorted(pattern.fs.glob(pattern.path)):
        path = locate(pattern.fs.unstrip_protocol(match) if pattern.protocol else match)
        if path.name.startswith(".") or (skip and path.is_relative_to(skip)):
            continue
        if _suffix(path.name) in IMAGE_SUFFIXES:
            images[path.parent].append(path.name)
        elif _suffix(path.name) in VIDEO_SUFFIXES or pattern.suffix == path.suffix or path.is_dir():
            yield from _under(path, "", skip)
    for folder, names in images.items():
        yield from _images(folder, "", names)


def _under(path: UPath, name: str, skip: UPath | None) -> Iterator[Source]:
    """The videos at or below `path`, which has `name` within the folder that the user gave."""
    if path.suffix == ".zarr":
        yield Source(str(path), path.parent.name if variant_of(path.name) else path.stem)
        return
    if not name and not path.is_dir():
        yield Source(str(path), path.stem)
        return
    listing = {
        each: entry for each, entry in entries(path).items() if each not in _SYSTEM_FOLDERS and each[0] != "."
    }
    folders = [each for each, entry in listing.items() if entry["type"] == "directory"]
    videos = [each for each in listing if each not in folders and _suffix(each) in VIDEO_SUFFIXES]
    for video in natsorted(videos):
        yield Source(str(path / video), _join(name, PurePosixPath(video).stem))
    yield from _images(path, name, [each for each in listing if each not in folders], beside=len(videos))
    if any(variant_of(each) == FRAMES for each in folders):
        yield Source(str(stores_in(path, list(entries(path)))[0][FRAMES]), name or path.name)
    for folder in natsorted(folders):
        inner = path / folder
        is_loop = listing[folder].get("islink") and path.resolve().is_relative_to(inner.resolve())
        if not folder.endswith(".zarr") and inner != skip and not is_loop:
            yield from _under(inner, _join(name, folder), skip)


def _images(folder: UPath, name: str, files: list[str], *, beside: int = 0) -> Iterator[Source]:
    """The TIFF stacks and image sequences among `files`, which lie `beside` that many videos."""
    tiffs = natsorted(each for each in files if _suffix(each) in TIFF_SUFFIXES)
    stacks = tiffs if any(is_stack(folder / each) for each in tiffs[:2]) else []
    yield from (Source(str(folder / each), _join(name, PurePosixPath(each).stem)) for each in stacks)
    images = image_order(set(files) - set(stacks))
    if len(images) <= 3 * (beside + len(stacks)):  # so few are thumbnails
        return
    # Frames and their masks often share a folder and its numbers: in001.jpg, gt001.png.
    series = defaultdict(list)
    for image in images:
        series[re.sub(r"\d+", "", image.lower()).replace(".jpeg", ".jpg")].append(image)
    numbers = Counter(tuple(re.findall(r"\d+", PurePosixPath(image).stem)) for image in images)
    name = name or folder.name
    if len(series) == 1 or len(numbers) > 0.75 * len(images) or () in numbers:
        yield Source(str(folder), name, images=tuple(images))
    else:
        for pattern, members in series.items():
            yield Source(str(folder), f"{name}/{pattern.replace('.', '-').strip('-')}", images=tuple(members))


def _with_distinct_names(sources: list[Source]) -> list[Source]:
    """Namesakes get as much of their paths as tells them apart."""
    namesakes = defaultdict(list)
    for at, source in enumerate(sources):
        namesakes[source.name.casefold()].append(at)
    for group in (each for each in namesakes.values() if len(each) > 1):
        paths = [
            PurePosixPath(sources[at].address.rpartition("://")[2].replace("\\", "/").lstrip("/"))
            for at in group
        ]
        shared = len(os.path.commonprefix([path.parent.parts for path in paths]))  # noqa: RUF071
        tails = [PurePosixPath(*path.parts[shared:]) for path in paths]
        names = [str(tail.with_suffix("")) for tail in tails]
        if len(set(names)) < len(names):
            names = [
                str(PurePosixPath(sources[at].name).parent / tail)
                for at, tail in zip(group, tails, strict=True)
            ]
        if len(set(names)) < len(names) or any(".." in tail.parts for tail in tails):
            names = [f"{sources[at].name}-{number}" for number, at in enumerate(group, 1)]
        for at, name in zip(group, names, strict=True):
            sources[at] = replace(sources[at], name=name)
    return sources


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()  # noqa: PTH122


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name
