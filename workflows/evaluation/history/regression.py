"""Whether scores have fallen since the pinned run."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from saliflow.pipeline.metrics.catalog import METRICS, TIME
from saliflow.workflows.evaluation.results.board import mean_score
from saliflow.workflows.evaluation.results.record import Run, Table, VideoRecord

DEFAULT_TOLERANCE = 0.01


class Verdict(NamedTuple):
    remarks: list[str]
    regressions: list[str]
    unchecked: str | None


def tolerance_for(metric: str, tolerances: Mapping[str, float]) -> float:
    """How far a score may fall, in its own units. Time depends on the machine, so it is free unless named."""
    default = tolerances.get("default", DEFAULT_TOLERANCE)
    return tolerances.get(metric, {TIME: math.inf, "pwc": 100 * default}.get(metric, default))


def shared_videos(now: Table, then: Table, method: str) -> list[tuple[VideoRecord, VideoRecord]]:
    """The videos that `method` scored in both."""
    earlier = {video.name: video for video in then.videos}
    pairs = [(video, earlier[video.name]) for video in now.videos if video.name in earlier]
    return [
        pair for pair in pairs if all(method in each.cells and not each.cells[method].error for each in pair)
    ]


def compare(run: Run, pinned: Run, tolerances: Mapping[str, float]) -> Verdict:
    remarks: list[str] = []
    regressions: list[str] = []
    unchecked: str | None = f"this run shares no data set, method and video with the pinned run {pinned.id}"
    accepted = {table.key: table for table in pinned.tables}
    for table in run.tables:
        for method in table.names:
            subject = f"{table.title}, {method}"
            pairs = shared_videos(table, accepted[table.key], method) if table.key in accepted else []
            if not pairs:
                remarks.append(f"{subject}: nothing to compare with in the pinned run {pinned.id}")
                continue
            unchecked = None
            falls = list(fallen(pairs, table, method, tolerances))
            regressions.extend(f"{subject}: {fall}" for fall in falls)
            relabelled = sum(now.labels != then.labels for now, then in pairs)
            aside = f" (the label files of {relabelled} were written anew or moved)" if relabelled else ""
            remarks.append(
                f"{subject}: {'worse than' if falls else 'holds against'} the pinned run {pinned.id} on the "
                f"{len(pairs)} videos that both have{aside}"
            )
    return Verdict(remarks, regressions, unchecked)


def fallen(
    pairs: list[tuple[VideoRecord, VideoRecord]], table: Table, method: str, tolerances: Mapping[str, float]
) -> Iterator[str]:
    for metric in table.metrics:
        sign = METRICS[metric].sign
        changes = {
            now.name: sign
            * (now.cells[method].scores[metric] - then.cells[method].scores.get(metric, math.nan))
            for now, then in pairs
        }
        if not (defined := [pair for pair in pairs if not math.isnan(changes[pair[0].name])]):
            continue
        now, then = (
            mean_score(videos, method, metric, table.protocol) for videos in zip(*defined, strict=True)
        )
        if sign * (then - now) > (tolerance := tolerance_for(metric, tolerances)) + 1e-12:
            worst = min((video.name for video, _ in defined), key=changes.__getitem__)
            yield f"{metric} went from {then:.4f} to {now:.4f} (tolerance {tolerance:g}), most on {worst}"
