"""The files at the top of an output folder. They all describe its latest run."""

import math
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any

import xarray as xr
from upath import UPath

from saliflow.core.errors import StoreError
from saliflow.stores.arrays import write_dataset
from saliflow.stores.files import begins_with
from saliflow.stores.shards import read_attrs
from saliflow.stores.tables import write_csv, write_text
from saliflow.workflows.evaluation.history.pinning import pinned_id
from saliflow.workflows.evaluation.results import arrays, markup, sheets
from saliflow.workflows.evaluation.results.board import Board
from saliflow.workflows.evaluation.results.record import Run, all_runs, load_run, run_ids
from saliflow.workflows.evaluation.results.sheets import Sheet

ARRAYS = BY_VIDEO, BY_FRAME, BY_RUN = "scores.zarr", "frame_scores.zarr", "history.zarr"
TABLES = "metrics.csv", "summary.csv", "significance.csv", "tables.md", "tables.tex"
REPORT, REPORT_OPENING = "report.html", '<!doctype html>\n<html lang="en" data-generator="saliflow">'
METRICS_HEADER = "dataset,protocol,method,variant,category,video,metric,value,frames"
SUMMARY_HEADER = "dataset,protocol,variant,category,metric,value,frames,videos,status"
TESTS_HEADER = "dataset,protocol,metric,video,variant,other,lead,low,high,p,better"


def require_own_files(out: UPath) -> None:
    """Someone else's tables or stores under our names are refused before the work, not after it."""
    for name in ARRAYS:
        read_attrs(out / name)
    for name in () if run_ids(out) else TABLES:
        if (out / name).exists():
            raise StoreError(
                f"{out / name} is from no evaluation, and would be replaced. Move it, or use another folder"
            )


def has_report(out: UPath) -> bool:
    return begins_with(out / REPORT, REPORT_OPENING)


def write_outputs(out: UPath, run: Run, boards: Sequence[Board]) -> xr.Dataset:
    """Returns the scores by video. If another run ended meanwhile, the files are left describing the latest."""
    scores = _write_files(out, run, boards)
    while (latest := run_ids(out)[-1]) != run.id:
        run = load_run(out, latest)
        _write_files(out, run, [Board(out, table) for table in run.tables])
    return scores


def _write_files(out: UPath, run: Run, boards: Sequence[Board]) -> xr.Dataset:
    scores = arrays.video_scores(run, boards)
    write_dataset(out / BY_VIDEO, scores)
    write_dataset(out / BY_FRAME, arrays.frame_scores(run, boards))
    write_history(out)
    write_tables(out, run, boards)
    return scores


def write_history(out: UPath) -> None:
    """Built from the runs' records, so that a run that was killed here, or ran beside another, is not lost."""
    write_dataset(out / BY_RUN, arrays.history(list(all_runs(out)), pinned_id(out)))


def write_tables(out: UPath, run: Run, boards: Sequence[Board]) -> None:
    write_csv(out / "metrics.csv", METRICS_HEADER.split(","), metric_rows(run))
    means = (row for board in boards for row in summary_rows(board))
    write_csv(out / "summary.csv", SUMMARY_HEADER.split(","), means)
    tests = (row for board in boards for row in significance_rows(board, run.frame_tests))
    write_csv(out / "significance.csv", TESTS_HEADER.split(","), tests)
    drawn = [sheet for board in boards for sheet in printed_sheets(board, run.frame_tests)]
    write_text(out / "tables.md", "\n".join(map(markup.markdown, drawn)))
    write_text(out / "tables.tex", "\n".join(map(markup.latex, drawn)))


def printed_sheets(board: Board, frame_tests: bool) -> Iterator[Sheet]:
    table = board.table
    yield sheets.overall_sheet(board)
    if len(sheets.categories(table)) > 1:
        yield sheets.category_sheet(board)
    yield sheets.video_sheet(board)
    if len(table.methods) > 1 and len(table.videos) > 1:
        yield sheets.significance_sheet(board, table.metrics[0])
    if len(table.methods) > 1 and frame_tests:
        yield from (sheets.frame_test_sheet(board, metric) for metric in table.protocol.metrics)


def metric_rows(run: Run) -> Iterator[tuple[Any, ...]]:
    for table in run.tables:
        for method in table.methods:
            for video in table.videos:
                cell = video.cells[method.name]
                start = (*table.key, method.method, method.name, video.category, video.name)
                for metric in table.metrics:
                    yield *start, metric, cell.scores.get(metric, math.nan), cell.counted.get(metric, 0)
                if cell.error:
                    yield *start, "failed", 1, 0


def summary_rows(board: Board) -> Iterator[tuple[Any, ...]]:
    """The means: overall, with an empty category, and then for each category."""
    table = board.table
    for category, videos in ({"": table.videos} | sheets.categories(table)).items():
        for line in sheets.lines_of(board, videos):
            status = "quoted" if line.quoted else "failed" if line.scores is None else "ok"
            for metric, value in (line.scores or dict.fromkeys(table.metrics, math.nan)).items():
                counts = line.counted.get(metric), len(videos)
                yield *table.key, line.method, category, metric, value, *counts, status


def significance_rows(board: Board, frame_tests: bool) -> Iterator[tuple[Any, ...]]:
    """Tests over videos have an empty `video`."""
    table = board.table
    for metric in table.protocol.metrics:
        tests: list[tuple[Any, ...]] = [("", *board.test_over_videos(metric))]
        if frame_tests:
            tests += [(video.name, board.test_over_frames(video, metric), None) for video in table.videos]
        for video, comparison, interval in tests:
            better = comparison.better
            for at in permutations(range(len(table.methods)), 2):
                bounds = (None, None) if interval is None else interval[:, *at]
                start = (*table.key, metric, video, *(table.methods[each].name for each in at))
                yield *start, comparison.lead[at], *bounds, comparison.p[at], int(better[at])
