"""The graph that every command builds on: one stage on one video, into a store, reusing what is there.

probe ─► open-store ─► a task for each run of shards ─► finish-store
"""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import Delayed
from upath import UPath

from saliflow.cluster.pool import Spread
from saliflow.cluster.running import report
from saliflow.cluster.tasks import Failure, succeeded, task
from saliflow.core.errors import InputError
from saliflow.core.keys import code_key, digest, versions
from saliflow.core.method import Method
from saliflow.core.stage import Row, Stage, Variant
from saliflow.core.video import Size, VideoInfo
from saliflow.pipeline.restarts import Shards
from saliflow.pipeline.stopwatch import Stopwatch
from saliflow.stores.damage import damage_report, joined, note_marked
from saliflow.stores.files import require_room
from saliflow.stores.results import Claim, make_current, store_path, video_name
from saliflow.stores.shards import (
    FRAME_COORDINATES,
    Record,
    ShardStore,
    done_shards,
    finished_attrs,
    is_sealed,
    is_whole,
    row_bytes,
)
from saliflow.stores.sources.source import Source
from saliflow.stores.sources.video import IndexedVideo, Video
from saliflow.workflows.decoding import runs_for, runs_of, with_rows, workers_for


@dataclass(frozen=True)
class Stored:
    """A finished store."""

    video: str
    variant: str
    path: UPath
    key: str
    frames: int
    losses: tuple[str, ...]
    """What could not be read, each a sentence that names the input."""
    method_seconds: float
    """CPU time in the method alone, warm-ups included."""
    reused: bool
    content: str
    """A hash of the input's content."""
    notes: tuple[str, ...] = ()
    """What a user should know though nothing is lost, such as a rate that was assumed."""


class Probe(NamedTuple):
    """What a graph is built from. It only sets the number of tasks: any graph gives the same store."""

    content: str
    info: VideoInfo
    """With an estimate of the frames where there is no count."""
    video: Video | None
    """None if all that was asked for is finished."""
    done: dict[str, set[int] | None]
    """The finished shards of each variant; None for all."""


@dataclass(frozen=True)
class Target:
    """A store to be filled."""

    source: Source
    variant: Variant[Stage]
    out: UPath
    salt: str = ""
    """A new one makes a new key, and so forces the work."""
    on_client: bool = False
    temporary: bool = False
    """It will not be reused, so the input's content need not be read for a key."""
    delayed: bool = False
    """The input may change between probing and computing."""

    def key(self, content: str) -> str:
        code = [code_key(module) for module in (Source.__module__, Shards.__module__)]
        return digest(
            content, self.source.reading.model_dump(), self.variant.method.identity(), self.salt, code
        )

    def path(self, content: str, *, stake: bool = False) -> tuple[str, UPath]:
        """The video's name in the output, and the store."""
        claim = Claim.of(self.out, self.source.origin, self.source.address, content)
        if claim.relative and self.source.images:  # one folder may hold several series
            claim = claim._replace(relative=f"{claim.relative}/{digest(self.source.images[0])}")
        name = video_name(self.out, self.source.name, claim, stake=stake)
        return name, store_path(self.out, name, self.variant.name, self.key(content))

    def task_key(self, content: str = "") -> list[str]:
        return [str(self.out), self.source.name, self.source.origin, self.variant.name, self.key(content)]


@dataclass(frozen=True)
class _Work:
    """What a task needs to write any shard of one store."""

    store: ShardStore
    stage: Stage
    video: Video
    attrs: dict[str, Any]


def expected_bytes(stage: Stage, video: Video) -> float:
    variables = stage.variables(video.info).values()
    return video.expected_frames * sum(row_bytes(each) * each.compresses_to for each in variables)


def probe(targets: Sequence[Target]) -> Delayed:
    """The task that looks at the source that `targets` share. It writes nothing."""
    key = [each.task_key() for each in targets]
    return task("probe", partial(_probe, targets), key=key, on_client=targets[0].on_client)


def fill(target: Target, probed: Probe | Failure, spread: Spread, frames: Delayed | None = None) -> Delayed:
    """The graph whose result is the `Stored` target. It reads the frame store that `frames` gives, or the source."""
    stage, stays = target.variant.method, target.on_client
    key = target.task_key(probed.content if isinstance(probed, Probe) else "")
    if frames is None:
        work = task("open-store", partial(_open, target, probed), key=key, on_client=stays)
    else:
        public = replace(target, source=target.source.copied_to(""))
        work = task("open-store", partial(_open_on_frames, public), frames, key=key, on_client=stays)
    runs: dict[range, int] = {}
    with suppress(Exception):  # a method that cannot plan for this video says so in its first task
        runs = _runs(target, succeeded(probed), spread, own_source=frames is None)
    name = "maps" if isinstance(stage, Method) else stage.name.replace("blobs", "objects")
    written = [
        task(
            name,
            partial(_write, run=run, workers=1 if stays else workers),
            work,
            key=str(run),
            on_client=stays,
        )
        for run, workers in runs.items()
    ]
    return task("finish-store", partial(_finish), work, *written, on_client=stays)


def _runs(target: Target, probed: Probe, spread: Spread, *, own_source: bool) -> dict[range, int]:
    """The shards of each task, with the workers that it may use."""
    stage, info = target.variant.method, probed.info
    if (done := probed.done.get(target.variant.name, set()) if own_source else set()) is None:
        return {}
    shards = Shards.of(stage.context(info))
    if own_source and probed.video and not isinstance(probed.video, IndexedVideo):
        return {shards.all(): 1}
    missing = [shard for shard in range(shards.count(info.frames or 1)) if shard not in done]
    return {run: workers_for(run, stage, info, spread) for run in runs_for(missing, stage, info.size, spread)}


def _probe(targets: Sequence[Target]) -> Probe:
    source = targets[0].source
    content = uuid.uuid4().hex if targets[0].temporary else source.content_key()
    paths = {each.variant.name: each.path(content)[1] for each in targets}
    done = {name: None if is_sealed(path) else done_shards(path) for name, path in paths.items()}
    if all(each is None for each in done.values()):
        attrs = finished_attrs(next(iter(paths.values())))
        size = Size(attrs["source_height"], attrs["source_width"])
        return Probe(content, VideoInfo(size, attrs["fps"], attrs["frames"]), None, done)
    video = source.open()
    return Probe(content, replace(video.info, frames=video.expected_frames), video, done)


def _open_on_frames(target: Target, frames: Stored) -> Stored | _Work:
    return _open(replace(target, source=target.source.copied_to(str(frames.path))), None, frames.content)


def _open(target: Target, probed: Probe | Failure | None, original: str | None = None) -> Stored | _Work:
    source, variant, stage = target.source, target.variant, target.variant.method
    content = probed.content if isinstance(probed, Probe) and not target.delayed else source.content_key()
    _, path = target.path(content)
    if is_whole(path):
        make_current(target.path(content, stake=True)[1])
        return _stored(path, finished_attrs(path), source.address, reused=True)
    make_current(path, only_replace=True)  # an older result must not pass for this one if it fails
    probed = succeeded(probed)
    video = (probed and probed.content == content and probed.video) or source.open()
    (name, path), info = target.path(content, stake=True), video.info
    shards, spec, variables = Shards.of(stage.context(info)), stage.spec(info), stage.variables(info)
    attrs = {
        "kind": "frames" if "pixels" in variables else "results",
        "video": name,
        "source": source.address,
        "origin": source.origin,
        "content_hash": original or content,
        "source_height": info.size.height,
        "source_width": info.size.width,
        "fps": info.fps,
        "notes": list(video.notes),
        "reading": source.reading.model_dump(mode="json"),
        "method": stage.name,
        "variant": variant.name,
        "parameters": stage.parameters(),
        "working_size": list(spec.size),
        "pixel_format": spec.pixels,
        "key": target.key(content),
        "versions": versions(),
    }
    store = ShardStore(path, FRAME_COORDINATES | variables, shards.period)
    store.resume()
    if variant.twin:
        store.adopt(
            store_path(
                target.out, name, variant.twin.name, replace(target, variant=variant.twin).key(content)
            )
        )
    left = max(0, 1 - len(done_shards(path)) / shards.count(max(1, video.expected_frames)))
    require_room(target.out, expected_bytes(stage, video) * left, f"{source.address} with {variant.name}")
    make_current(path)
    report(expected=round(video.expected_frames * left))
    return _Work(store, stage, video, attrs)


def _write(work: Stored | _Work, run: range, workers: int = 1) -> bool:
    """Write those shards of `run` that have no record yet. Says whether that is all that the video may have."""
    if isinstance(work, Stored):
        return True
    watch = Stopwatch.ready_for(work.stage)

    def write(rows: Iterator[tuple[int, Row]]) -> None:
        charged = watch.method
        for shard, items in groupby(rows, key=itemgetter(0)):
            marked: dict[str, list[list[int]]] = {"damaged": [], "unseen": []}
            # Cut to length, or `groupby` would compute a row of the next shard before this one is recorded.
            own = (row for _, row in islice(items, work.store.period))
            length = work.store.write(shard, note_marked(own, marked))
            work.store.record(shard, Record(length, {**marked, "seconds": watch.method - charged}))
            charged = watch.method

    done = partial(done_shards, work.store.path)
    is_all = run == Shards.of(work.stage.context(work.video.info)).all()
    for rest in [run] if is_all else runs_of(sorted(set(run) - done()), 1):
        with_rows(work.video, work.stage, rest, write, done=done, watch=watch, workers=workers)
    return is_all


def _finish(work: Stored | _Work, *written: bool) -> Stored:
    if isinstance(work, Stored):
        return work
    store, video = work.store, work.video
    shards = Shards.of(work.stage.context(video.info))
    # What the graph has no task for: a damaged shard, or more frames than the probe expected.
    if isinstance(video, IndexedVideo):
        for run in runs_of(sorted(set(range(shards.count(len(video.times)))) - done_shards(store.path)), 1):
            _write(work, run)
    elif not any(written):
        _write(work, shards.all())
    records = store.records()
    if not (frames := sum(record.frames for record in records)):
        raise InputError(f"{work.attrs['source']}: no frame lies in the time range")
    losses = damage_report(video.losses, (each for record in records for each in record.facts["damaged"]))
    seconds = sum(record.facts["seconds"] for record in records)
    attrs = work.attrs | {"frames": frames, "losses": losses, "method_seconds": seconds}
    if unseen := joined(each for record in records for each in record.facts["unseen"]):
        assert isinstance(video, IndexedVideo)
        gaps = np.diff(video.times[np.add(unseen, [-1, 1]) - video.first])
        attrs |= {"unseen_seconds": float(gaps.sum()), "longest_unseen_seconds": float(gaps.max())}
    return _stored(store.path, store.finalise(frames, video.size, attrs), work.attrs["source"], reused=False)


def _stored(path: UPath, attrs: dict[str, Any], address: str, *, reused: bool) -> Stored:
    losses, notes = (
        tuple(f"{address} {each}" for each in attrs.get(name, ())) for name in ("losses", "notes")
    )
    video, variant, key, frames = (attrs[name] for name in ("video", "variant", "key", "frames"))
    seconds, content = attrs["method_seconds"], attrs["content_hash"]
    return Stored(video, variant, path, key, frames, losses, seconds, reused, content, notes)
