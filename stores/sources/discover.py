"""From what the user typed to a list of videos with distinct names."""

import os
import re
import urllib.parse
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from io import IOBase
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from natsort import natsorted
from PIL.Image import Image
from upath import UPath

from saliflow.core.errors import InputError
from saliflow.core.redact import redact
from saliflow.stores.files import entries, locate
from saliflow.stores.results import NOTES, method_of, stores_in, variant_of
from saliflow.stores.sources.container import is_web
from saliflow.stores.sources.images import IMAGE_SUFFIXES, TIFF_SUFFIXES, is_stack
from saliflow.stores.sources.series import image_order, image_series, suffix_of
from saliflow.stores.sources.source import Reading, Source

FRAMES = "frames"
"""The variant name of frame stores."""
_VIDEO_ENDINGS = """
    264 265 3g2 3gp apng asf avi dav divx dv f4v flv gif h264 h265 hevc insv ivf lrv m1v m2t m2ts m2v m4v mjpeg
    mjpg mkv mod mov mp4 mpe mpeg mpg mts mxf nut ogv qt rm rmvb tod ts vob webm wmv wtv xvid y4m yuv
"""
VIDEO_SUFFIXES = {f".{ending}" for ending in _VIDEO_ENDINGS.split()}
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
# A video's folder must not pass for a store or a table.
_OUTPUT_SUFFIX = re.compile(r"\.(zarr|csv|json|html)$")
_OUR_OUTPUT = re.compile(r"-[0-9a-f]{12}($|[-.])")


def discover(inputs: Any, reading: Reading | None = None, *, skip: UPath | None = None) -> list[Source]:
    """The videos in files, URLs, folders (at any depth), globs, frame stores and arrays.

    `skip` is a folder to stay out of: the output, where it lies among the inputs. A missing file is returned
    like any other, to fail in its turn without stopping a batch.
    """
    found: dict[Any, Source] = {}
    for sources in _found(_listed(inputs), skip):
        for source in sources:
            identity = id(source.array) if source.array is not None else (source.location, source.images)
            found.setdefault(identity, source if reading is None else replace(source, reading=reading))
    if not found:
        raise InputError("no inputs were given")
    named = [replace(each, name=_OUTPUT_SUFFIX.sub(r"_\1", each.name)) for each in found.values()]
    return _with_distinct_names(named)


def single_source(source: Any, reading: Reading | None = None) -> Source:
    sources = discover(source, reading)
    if len(sources) > 1:
        raise InputError(
            f"{redact(str(source))} holds {len(sources)} videos. Name one, or use `run` for them all"
        )
    return sources[0]


def _listed(inputs: Any) -> Sequence[Any]:
    if _is_single(inputs):
        return [inputs]
    items = (
        list(inputs)
        if isinstance(inputs, Iterable) and not isinstance(inputs, Mapping | IOBase)
        else [inputs]
    )
    items = [np.asarray(each) if isinstance(each, Image) else each for each in items]
    for odd in (each for each in items if not _is_single(each)):
        raise InputError(f"a source is a path, a URL or an array of frames, not {type(odd).__name__}")
    shapes = {getattr(each, "shape", None) for each in items}
    if items and all(shape and (len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)) for shape in shapes):
        if len(shapes) > 1:
            raise InputError(f"the frames differ in shape: {sorted(map(str, shapes))}")
        return [np.stack(items)]
    return items


def _is_single(given: Any) -> bool:
    return isinstance(given, str | os.PathLike | UPath | Source) or hasattr(given, "shape")


def _found(inputs: Sequence[Any], skip: UPath | None) -> Iterator[Iterable[Source]]:
    """The sources of each input. Images that are listed one by one, as a shell expands `*.jpg`, are frames."""
    images = defaultdict(list)
    for each in inputs:
        is_image = isinstance(each, str | os.PathLike | UPath) and suffix_of(str(each)) in IMAGE_SUFFIXES
        if is_image and len(inputs) > 1 and not is_web(str(each)) and (path := locate(each)).is_file():
            images[path.parent].append(path.name)
        else:
            yield _sources(each, skip)
    yield from (_images(folder, "", names) for folder, names in images.items())


def _sources(given: Any, skip: UPath | None) -> Iterator[Source]:
    if isinstance(given, Source):
        yield given
    elif hasattr(given, "shape"):
        yield Source("array", "array", array=_frames_first(given))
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


def _frames_first(array: Any) -> Any:
    """An xarray's dimensions are taken by their names."""
    order = [name for name in ("frame", "time", "t", "y", "x") if name in getattr(array, "dims", ())]
    return array.transpose(*order, ...) if len(order) == 3 else array


def _matches(pattern: UPath, skip: UPath | None) -> Iterator[Source]:
    """Matching videos and folders; matching images make one video for each folder."""
    images = defaultdict(list)
    for match in natsorted(pattern.fs.glob(pattern.path)):
        path = locate(pattern.fs.unstrip_protocol(match) if pattern.protocol else match)
        if path.name.startswith(".") or (skip and path.is_relative_to(skip)):
            continue
        if suffix_of(path.name) in IMAGE_SUFFIXES:
            images[path.parent].append(path.name)
        elif suffix_of(path.name) in VIDEO_SUFFIXES or pattern.suffix == path.suffix or path.is_dir():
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
    try:
        everything = entries(path)
    except PermissionError:
        yield Source(str(path), name or path.name)  # to fail in its turn
        return
    listing = {
        each: entry
        for each, entry in everything.items()
        if each not in _SYSTEM_FOLDERS
        and each[0] != "."
        and not (NOTES in everything and _OUR_OUTPUT.search(each))
    }
    folders = [each for each, entry in listing.items() if entry["type"] == "directory"]
    videos = [each for each in listing if each not in folders and suffix_of(each) in VIDEO_SUFFIXES]
    for video in natsorted(videos):
        yield Source(str(path / video), _join(name, PurePosixPath(video).stem))
    yield from _images(path, name, [each for each in listing if each not in folders], beside=len(videos))
    for variant, store in stores_in(path, list(everything))[0].items():
        if method_of(variant) == FRAMES:
            yield Source(str(store), (name or path.name) + variant.removeprefix(FRAMES))
    for folder in natsorted(folders):
        inner = path / folder
        is_loop = listing[folder].get("islink") and path.resolve().is_relative_to(inner.resolve())
        if not folder.endswith(".zarr") and inner != skip and not is_loop:
            yield from _under(inner, _join(name, folder), skip)


def _images(folder: UPath, name: str, files: list[str], *, beside: int = 0) -> Iterator[Source]:
    """The TIFF stacks and image sequences among `files`, which lie `beside` that many videos."""
    tiffs = natsorted(each for each in files if suffix_of(each) in TIFF_SUFFIXES)
    stacks = tiffs if any(is_stack(folder / each) for each in tiffs[:2]) else []
    yield from (Source(str(folder / each), _join(name, PurePosixPath(each).stem)) for each in stacks)
    images = image_order(set(files) - set(stacks))
    if len(images) <= 3 * (beside + len(stacks)):  # so few are thumbnails
        return
    name = name or folder.name
    for label, members in image_series(images).items():
        yield Source(str(folder), _join(name, label).rstrip("/"), images=tuple(members))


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


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name
